/* The parts of a policy that only broker/policy/ sees. */
#pragma once

#include "broker/policy/match/condition.h"
#include "broker/policy/match/pattern_index.h"
#include "broker/policy/tool_entry.h"

typedef struct AgentEntry {
    Text pattern;
    bool has_os_users;
    const uid_t *os_users;
    size_t os_user_count;
    size_t first_permission; /* in Policy.permissions */
    size_t permission_count;
} AgentEntry;

struct PolicyIndex {
    Arena arena;       /* holds all that the policy points to */
    RegexSet *regexes; /* or NULL */

    const AgentEntry *agents;
    size_t agent_count;
    const ToolEntry *tools;
    size_t tool_count;
    TextList sources; /* the patterns, without fields, that any test or `observe` names */

    PatternIndex call_caps_by_tool;
    PatternIndex tools_by_name;
    PatternIndex clauses_by_tool;
    PatternIndex clauses_by_model;
};

/* All the clauses that could be about the call's tool or model, and perhaps more. */
Selection policy_select_clauses(const Policy *policy, const Call *call, Arena *arena);

static inline bool clause_is_on_models(const Clause *clause) {
    return clause->when && clause->when->models.count;
}
