#include "broker/policy/load/load.h"

#include <stdlib.h>

#define HOUR (INT64_C(60) * 60 * 1000)

const char *const PER_NAMES[PER_COUNT] = {"request", "session", "user", "agent", "tool", "args"};

Words POLICY_KEYS = {"allow",
                     "deny",
                     "require_approval",
                     "max_calls_per_request",
                     "agents",
                     "tools",
                     "rules",
                     "limits",
                     "approvals",
                     "redact",
                     "reveal",
                     "observe",
                     NULL};

Policy *policy_new_empty(void) {
    PolicyIndex *index = memory_new(sizeof *index);
    arena_init(&index->arena);
    Policy *policy = memory_new(sizeof *policy);
    *policy = (Policy){.pending_for = 24 * HOUR, .valid_for = HOUR, .index = index};
    return policy;
}

void policy_free(Policy *policy) {
    if (!policy)
        return;
    regex_set_free(policy->index->regexes);
    arena_deinit(&policy->index->arena);
    free(policy->index);
    free(policy);
}

/* Also notes its line. */
static const Node *section(const Document *document, const char *key, unsigned *line) {
    const Node *node = node_get(&document->root, key);
    *line = node ? node->line : 0;
    return node;
}

static void load_lists(Document *document, Policy *policy) {
    const Node *allow = section(document, "allow", &policy->lines.allow);
    if (allow && allow->kind == NODE_LIST && !allow->count)
        document_fail(
            document, allow->line,
            "\"allow\" is empty: remove it to allow every tool, or write deny: [\"*\"] to allow none");
    policy->allow = node_texts(document, allow, node_name);
    policy->deny = node_texts(document, section(document, "deny", &policy->lines.deny), node_name);
    policy->require_approval = node_texts(
        document, section(document, "require_approval", &policy->lines.require_approval), node_name);
}

static void load_call_caps(Document *document, const Node *node, Policy *policy) {
    if (!node)
        return;
    bool is_map = node->kind == NODE_MAP;
    if (node->kind == NODE_LIST)
        node_reject(document, node, "a whole number, or a map such as {search: 20, pay: 1}");
    node_refuse_empty(document, node);
    Nodes entries = is_map ? node_members(document, node, MAX_SECTION_ENTRIES) : (Nodes){node, 1};
    CallCap *caps = arena_new(document->results, entries.count * sizeof *caps);
    for (size_t i = 0; i < entries.count; i++) {
        const Node *entry = &entries.items[i];
        caps[i] = (CallCap){is_map ? node_key_name(document, entry) : TEXT("*"),
                            node_count(document, entry, 0), entry->line};
        if (!document->failed)
            pattern_index_add(&policy->index->call_caps_by_tool, i, caps[i].pattern, document->results);
    }
    policy->call_caps = caps;
    policy->call_cap_count = entries.count;
}

static TextList load_mask_patterns(Document *document, const char *key, Arena *arena) {
    TextList written = node_texts(document, node_get(&document->root, key), node_name);
    Text *items = arena_new(arena, (written.count + 1) * sizeof *items);
    for (size_t i = 0; i < written.count; i++)
        items[i] = mask_pattern(written.items[i], arena);
    return (TextList){items, written.count};
}

static void load_settings(Document *document, Policy *policy) {
    const Node *approvals = node_get(&document->root, "approvals");
    load_approvals(document, approvals, policy);
    policy->masking.redact = load_mask_patterns(document, "redact", &policy->index->arena);
    policy->masking.reveal = load_mask_patterns(document, "reveal", &policy->index->arena);
}

static bool load_policy(Document *document, Policy *policy) {
    const Node *root = &document->root;
    if (!node_has_only(document, root, "a policy", POLICY_KEYS))
        return false;
    load_lists(document, policy);
    load_call_caps(document, node_get(root, "max_calls_per_request"), policy);
    load_agents(document, section(document, "agents", &policy->lines.agents), policy);
    load_tools(document, node_get(root, "tools"), policy);
    load_clauses(document, node_get(root, "rules"), node_get(root, "limits"), policy);
    load_settings(document, policy);
    load_sources(document, node_get(root, "observe"), policy->index);
    if (document->failed)
        return false;
    warn_of_dead_parts(document, policy);
    policy->source = document->source;
    policy->outline = load_outline(document);
    policy->bytes = document->bytes;
    policy->warnings = document_warnings(document);
    return true;
}

/* Reads the named file if there are no bytes. */
static Policy *policy_new(const char *name, const Text *bytes, Fault *fault) {
    Policy *policy = policy_new_empty();
    CLEANUP(document_deinit) Document document;
    document_init(&document, name, &policy->index->arena, fault);
    if ((bytes ? document_parse(&document, *bytes) : document_load(&document)) &&
        load_policy(&document, policy))
        return policy;
    policy_free(policy);
    return NULL;
}

Policy *policy_load(const char *path, Fault *fault) {
    return policy_new(path, NULL, fault);
}

Policy *policy_parse(const char *name, Text source, Fault *fault) {
    return policy_new(name, &source, fault);
}
