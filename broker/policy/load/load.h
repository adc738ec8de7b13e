/* From a document to a policy, a section at a time. */
#pragma once

#include "broker/policy/index.h"
#include "broker/policy/yaml/node.h"

enum {
    /* For each of rules, limits, agents and tools. */
    MAX_SECTION_ENTRIES = 10000
};

/* The keys of each kind of map, which docs/policy.schema.json repeats. */
extern Words POLICY_KEYS, APPROVALS_KEYS, AGENT_KEYS, PERMISSION_KEYS, TOOL_KEYS, RULE_KEYS, LIMIT_KEYS,
    CONDITION_KEYS, ARGUMENT_TEST_KEYS;

void load_agents(Document *document, const Node *agents, Policy *policy);
void load_tools(Document *document, const Node *tools, Policy *policy);
void load_clauses(Document *document, const Node *rules, const Node *limits, Policy *policy);
/* The clause has its name and `then`. */
Tier load_tier(Document *document, const Node *node, const Clause *clause);
/* After the clauses. */
void load_approvals(Document *document, const Node *node, Policy *policy);
/* Names or uids. A name that this machine lacks is left out, with a warning. */
const uid_t *load_os_users(Document *document, const Node *node, size_t *count);
/* NULL for NULL. */
const Condition *load_condition(Document *document, const Node *node, Side side, Policy *policy);

/* Also notes that the policy names them. */
SourcePatterns load_sources(Document *document, const Node *node, PolicyIndex *index);
Text load_currency(Document *document, const Node *node);
Stated load_stated(Document *document, const Node *node);
ArgumentPath load_argument_path(Document *document, const Node *node, Text text);

/* Of a policy that has loaded. */
Outline load_outline(Document *document);
/* Ignores layout, the order of keys, and whether one value is written as a list. It takes NULL. */
uint64_t node_hash(const Node *node);

/* Warns of what can never match in a policy that has loaded. */
void warn_of_dead_parts(Document *document, const Policy *policy);
