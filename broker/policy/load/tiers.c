/* Who may approve, and for how long: the keys of a clause that holds calls, and the `approvals` section. */
#include "broker/policy/load/load.h"
#include "broker/policy/match/pattern.h"

#include <stdlib.h>

enum {
    MAX_QUORUM = 100,
    MAX_APPROVERS = 1000,
};

const char *const THEN_NAMES[] = {
    [THEN_DENY] = "deny", [THEN_APPROVAL] = "approval", [THEN_STEP_UP] = "step_up", NULL};

Words APPROVALS_KEYS = {"pending_for", "valid_for", "vouched_by", NULL};

static void refuse_keys(Document *document, const Node *map, Words keys, const char *why) {
    for (const char *const *key = keys; *key; key++)
        if (node_get(map, *key))
            document_fail(document, node_get(map, *key)->line, "\"%s\" %s", *key, why);
}

/* Names that differ only in case are one person. */
static int64_t most_people(TextList approvers) {
    int64_t people = 0;
    for (size_t i = 0; i < approvers.count && people < MAX_QUORUM; i++) {
        if (!pattern_is_literal(approvers.items[i]))
            return MAX_QUORUM;
        people += !patterns_restrict((TextList){approvers.items, i}, approvers.items[i]);
    }
    return approvers.count ? people : MAX_QUORUM;
}

Tier load_tier(Document *document, const Node *node, const Clause *clause) {
    if (clause->then == THEN_DENY)
        refuse_keys(document, node, (Words){"approvers", "quorum", "pending_for", "valid_for", NULL},
                    "needs \"then: approval\"");
    if (clause->then == THEN_STEP_UP)
        refuse_keys(document, node, (Words){"approvers", "quorum", NULL},
                    "needs \"then: approval\": a step-up asks the call's own user");
    const Node *approvers = node_get(node, "approvers"), *quorum = node_get(node, "quorum");
    node_refuse_empty(document, approvers);
    Tier tier = {.name = clause->name, .step_up = clause->then == THEN_STEP_UP};
    tier.approvers = node_texts(document, approvers, node_name);
    tier.quorum = node_count(document, quorum, 1);
    tier.pending_for = node_duration(document, node_get(node, "pending_for"), 0);
    tier.valid_for = node_duration(document, node_get(node, "valid_for"), 0);
    if (document->failed)
        return tier;
    if (tier.approvers.count > MAX_APPROVERS)
        node_reject(document, approvers, "at most 1,000 names or patterns");
    else if (tier.quorum < 1 || tier.quorum > MAX_QUORUM)
        node_reject(document, quorum, "from 1 to 100");
    else if (tier.quorum > most_people(tier.approvers))
        document_fail(document, quorum->line,
                      "this quorum can never be met: \"approvers\" names too few people");
    return tier;
}

static int compare_tiers(const void *a, const void *b) {
    return text_compare(((const Tier *)a)->name, ((const Tier *)b)->name);
}

static Tiers sorted_tiers(const Policy *policy, Arena *arena) {
    Tier *tiers = arena_new(arena, policy->clause_count * sizeof *tiers);
    size_t count = 0;
    for (size_t i = 0; i < policy->clause_count; i++)
        if (policy->clauses[i].then != THEN_DENY)
            tiers[count++] = policy->clauses[i].tier;
    qsort(tiers, count, sizeof *tiers, compare_tiers);
    return (Tiers){tiers, count};
}

/*
 * Without `vouched_by`, an approver's name is that of an OS user. So a pattern for e-mail addresses, or a
 * step-up, would probably never be met.
 */
static void warn_of_unreachable_people(Document *document, const Policy *policy) {
    for (const Clause *clause = policy->clauses; clause < policy->clauses + policy->clause_count; clause++)
        if (clause->then == THEN_STEP_UP ||
            (clause->tier.approvers.count && strchr(clause->tier.approvers.items[0].data, '@')))
            document_warn(
                document, clause->line,
                "only an OS user of that name can approve this: list the program that signs people in "
                "under \"vouched_by\" in \"approvals\"");
}

void load_approvals(Document *document, const Node *node, Policy *policy) {
    if (node_has_only(document, node, "\"approvals\"", APPROVALS_KEYS)) {
        policy->pending_for = node_duration(document, node_get(node, "pending_for"), policy->pending_for);
        policy->valid_for = node_duration(document, node_get(node, "valid_for"), policy->valid_for);
        policy->vouched_by = load_os_users(document, node_get(node, "vouched_by"), &policy->vouched_by_count);
    }
    if (document->failed)
        return;
    policy->tiers = sorted_tiers(policy, document->results);
    if (!node_get(node, "vouched_by"))
        warn_of_unreachable_people(document, policy);
}

Tier policy_tier(const Policy *policy, Text name) {
    Tier plain = {.name = name, .quorum = 1};
    const Tier *found = policy->tiers.count ? bsearch(&plain, policy->tiers.items, policy->tiers.count,
                                                      sizeof plain, compare_tiers)
                                            : NULL;
    return found ? *found : plain;
}

bool policy_is_vouched_by(const Policy *policy, uid_t uid) {
    for (size_t i = 0; i < policy->vouched_by_count; i++)
        if (policy->vouched_by[i] == uid)
            return true;
    return false;
}
