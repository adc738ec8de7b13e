/* Finds the parts of a valid policy that can never match. They are nearly always mistakes. */
#include "broker/policy/load/load.h"
#include "broker/policy/match/pattern.h"
#include "broker/policy/yaml/spelling.h"
#include "proto/wire/limits.h"

#define TOOL_PATTERN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:/-*"

enum {
    /* A reload blocks the event loop, so the search for warnings stops after this much work. */
    WORK_ON_WARNINGS = 32 << 20,
    SUGGESTION_COST = 1000,
};

typedef struct Review {
    Document *document;
    const Policy *policy;
    Work work;
} Review;

static const char *quote(Review *review, Text text) {
    return document_quote(review->document, text);
}

static const char *suggestion(Review *review, Text typed, TextList choices) {
    bool affordable = work_spend(&review->work, choices.count * SUGGESTION_COST);
    Text nearest = affordable ? suggest_nearest(typed, choices) : NO_TEXT;
    return nearest.data
               ? text_format(&review->document->scratch, ": did you mean %s?", quote(review, nearest)).data
               : "";
}

static bool could_name_a_tool(Review *review, Text pattern, unsigned line) {
    bool too_long = pattern_is_literal(pattern) && pattern.size > MAX_TOOL_BYTES;
    if (!too_long && strspn(pattern.data, TOOL_PATTERN_CHARACTERS) == pattern.size)
        return true;
    document_warn(review->document, line, "%s can never match: %s", quote(review, pattern),
                  strpbrk(pattern.data, ", ")
                      ? "write several names as a list, [a, b]"
                      : "a name is at most 128 of A-Z a-z 0-9 _ . : / - and the only wildcard is *");
    return false;
}

static bool is_denied(Review *review, Text pattern, unsigned line) {
    /*
     * If a deny pattern matches this pattern's own text, it also matches every name that this pattern does.
     */
    bool denied = patterns_match(review->policy->deny, pattern, SIDE_RESTRICTS, &review->work) == TRUTH_YES;
    if (denied)
        document_warn(review->document, line, "%s has no effect here: \"deny\" refuses it first",
                      quote(review, pattern));
    return denied;
}

static void review_tool(Review *review, Text pattern, unsigned line) {
    TextList allow = review->policy->allow;
    if (!could_name_a_tool(review, pattern, line) || is_denied(review, pattern, line))
        return;
    if (allow.count && pattern_is_literal(pattern) &&
        patterns_match(allow, pattern, SIDE_RESTRICTS, &review->work) == TRUTH_NO)
        document_warn(review->document, line, "%s can never match, since it is not in \"allow\"%s",
                      quote(review, pattern), suggestion(review, pattern, allow));
}

static void review_lists(Review *review) {
    const Node *root = &review->document->root;
    Nodes allow = node_one_or_more(review->document, node_get(root, "allow"));
    Nodes deny = node_one_or_more(review->document, node_get(root, "deny"));
    Nodes held = node_one_or_more(review->document, node_get(root, "require_approval"));
    for (size_t i = 0; i < allow.count; i++)
        if (could_name_a_tool(review, allow.items[i].text, allow.items[i].line))
            is_denied(review, allow.items[i].text, allow.items[i].line);
    for (size_t i = 0; i < deny.count; i++)
        could_name_a_tool(review, deny.items[i].text, deny.items[i].line);
    for (size_t i = 0; i < held.count; i++)
        review_tool(review, held.items[i].text, held.items[i].line);
}

static void review_entries(Review *review) {
    const Policy *policy = review->policy;
    if (policy->lines.agents && !policy->permission_count)
        document_warn(review->document, policy->lines.agents,
                      "\"agents\" gives no permission, so every call is refused");
    for (size_t i = 0; i < policy->permission_count; i++) {
        const Permission *permission = &policy->permissions[i];
        if (!strpbrk(permission->resource.data, ":*/"))
            document_warn(review->document, permission->line,
                          "the resource %s is no tool's: a tool's starts with \"tool:\"",
                          quote(review, permission->resource));
    }
    for (size_t i = 0; i < policy->index->tool_count; i++)
        review_tool(review, policy->index->tools[i].pattern, policy->index->tools[i].line);
}

static TextList all_leaves(Review *review) {
    const PolicyIndex *index = review->policy->index;
    size_t count = 0;
    for (size_t i = 0; i < index->tool_count; i++)
        count += index->tools[i].leaves.count;
    Text *labels = arena_new(&review->document->scratch, count * sizeof *labels), *next = labels;
    for (size_t i = 0; i < index->tool_count; i++)
        for (size_t j = 0; j < index->tools[i].leaves.count; j++)
            *next++ = index->tools[i].leaves.items[j];
    return (TextList){labels, count};
}

/* Workers may state labels of their own, so warn only of one that looks like a misspelling. */
static void review_labels(Review *review, const Condition *condition, TextList leaves) {
    for (size_t i = 0; i < condition->labels.count; i++) {
        Text label = condition->labels.items[i];
        if (!pattern_is_literal(label) ||
            patterns_match(leaves, label, condition->side, &review->work) != TRUTH_NO)
            continue;
        const char *hint = suggestion(review, label, leaves);
        if (*hint)
            document_warn(review->document, condition->line, "no tool leaves the label %s%s",
                          quote(review, label), hint);
    }
}

static bool names_files(const ToolEntry *entry) {
    for (FileArgument kind = 0; kind < DIRECTORY_ARG; kind++)
        if (entry->file_arguments[kind].count)
            return true;
    return false;
}

static void review_files(Review *review, const Condition *condition) {
    const PolicyIndex *index = review->policy->index;
    if (!condition_tests_files(condition) || !work_spend(&review->work, WORK_STEP * index->tool_count))
        return;
    for (size_t i = 0; i < index->tool_count; i++)
        if (names_files(&index->tools[i]))
            return;
    document_warn(review->document, condition->line,
                  "this can never match: no entry under \"tools\" has a \"command_arg\", \"patch_arg\", "
                  "\"reads_arg\" or \"writes_arg\"");
}

static void review_condition(Review *review, const Condition *condition, TextList leaves) {
    if (!condition)
        return;
    for (size_t i = 0; i < condition->tools.count; i++)
        review_tool(review, condition->tools.items[i], condition->line);
    if (condition->tools.count && condition->models.count)
        document_warn(review->document, condition->line,
                      "this can never match: no call has both \"tools\" and \"models\"");
    if (condition->amount_above == AMOUNT_MAX)
        document_warn(review->document, condition->line, "this can never match: no amount is above 10^12");
    review_labels(review, condition, leaves);
    review_files(review, condition);
}

static bool asks_amount(const Condition *condition) {
    return condition && (condition->min_amount != NO_AMOUNT || condition->amount_above != NO_AMOUNT);
}

static void review_amounts(Review *review, const Clause *clause) {
    if (!clause->when ||
        !(clause->kind == CLAUSE_MAX_AMOUNT || asks_amount(clause->when) || asks_amount(clause->unless)))
        return;
    for (size_t i = 0; i < clause->when->tools.count; i++) {
        Text tool = clause->when->tools.items[i];
        if (pattern_is_literal(tool) &&
            work_spend(&review->work, SUGGESTION_COST + review->policy->index->tool_count) &&
            !policy_tool_entry(review->policy, tool, NO_TEXT, &review->document->scratch).amount_arg.count)
            document_warn(
                review->document, clause->line,
                "%s has no \"amount_arg\" under \"tools\", so %s sees only an amount that the worker states",
                quote(review, tool), quote(review, clause->name));
    }
}

void warn_of_dead_parts(Document *document, const Policy *policy) {
    Review review = {document, policy, {WORK_ON_WARNINGS}};
    review_lists(&review);
    review_entries(&review);
    TextList leaves = all_leaves(&review);
    for (size_t i = 0; i < policy->clause_count; i++) {
        const Clause *clause = &policy->clauses[i];
        review_condition(&review, clause->when, leaves);
        review_condition(&review, clause->unless, leaves);
        review_amounts(&review, clause);
        if (clause->unless && clause->unless->models.count && !clause_is_on_models(clause))
            document_warn(
                document, clause->unless->line,
                "this can never match: only a limit whose \"when\" has \"models\" meets model calls");
    }
}
