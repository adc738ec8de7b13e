/* The `rules` and `limits` sections. */
#include "broker/policy/load/load.h"
#include "proto/wire/limits.h"

#include <stdlib.h>

#define TIER_KEYS "approvers", "quorum", "pending_for", "valid_for"

Words RULE_KEYS = {"name", "when", "unless", "then", "reason", "shadow", TIER_KEYS, NULL};
Words LIMIT_KEYS = {"name",      "when",       "unless",   "then",   "reason", "shadow",  "per",
                    "max_calls", "max_amount", "currency", "window", "settle", TIER_KEYS, NULL};

static Text load_name(Document *document, const Node *node) {
    Text name = node_name(document, node);
    if (name.size > MAX_ID_BYTES || (name.data && strchr(name.data, '*')))
        node_reject(document, node, "at most 256 bytes, without a *");
    if (text_equal_folded(name, TEXT("require_approval")) ||
        text_equal_folded(name, TEXT("max_cost_per_session")))
        document_fail(document, node->line, "the name %s is reserved: choose another",
                      document_quote(document, name));
    return name;
}

static Clause load_common(Document *document, const Node *node, const char *what, Policy *policy) {
    Clause clause = {.line = node->line};
    clause.name = load_name(document, node_require(document, node, what, "name"));
    clause.when = load_condition(document, node_get(node, "when"), SIDE_RESTRICTS, policy);
    clause.unless = load_condition(document, node_get(node, "unless"), SIDE_PERMITS, policy);
    clause.then = (Then)node_choice(document, node_get(node, "then"), THEN_NAMES, THEN_DENY);
    clause.tier = load_tier(document, node, &clause);
    clause.reason = text_trim(node_text(document, node_get(node, "reason")));
    clause.shadow = node_boolean(document, node_get(node, "shadow"), false);
    return clause;
}

static void refuse_key(Document *document, const Node *map, const char *key, const char *why) {
    const Node *node = node_get(map, key);
    if (node)
        document_fail(document, node->line, "\"%s\" %s", key, why);
}

static Clause load_rule(Document *document, const Node *node, Policy *policy) {
    node_has_only(document, node, "a rule", RULE_KEYS);
    refuse_key(document, node_get(node, "when"), "models", "can only be used in limits");
    refuse_key(document, node_get(node, "unless"), "models", "can only be used in limits");
    Clause rule = load_common(document, node, "a rule", policy);
    node_require(document, node, "a rule", "then");
    return rule;
}

static int compare_paths(const void *a, const void *b) {
    return text_compare(((const ArgumentPath *)a)->text, ((const ArgumentPath *)b)->text);
}

static void load_per(Document *document, const Node *node, Clause *limit) {
    enum {
        MAX_ARGUMENTS = 8,
        LONGEST_PATH = 128,
    };
    const Text prefix = TEXT("args.");
    const char *words[PER_COUNT + 2] = {[PER_COUNT] = "args.PATH"};
    memcpy(words, PER_NAMES, sizeof PER_NAMES);
    Nodes fields = node_one_or_more(document, node);
    ArgumentPath *paths = arena_new(document->results, fields.count * sizeof *paths);
    for (const Node *field = fields.items; field && field < fields.items + fields.count; field++) {
        if (field->kind != NODE_TEXT || !text_starts_with(field->text, prefix)) {
            limit->per |= 1U << node_choice(document, field, words, 0);
            continue;
        }
        Text path = text_lower(document->results, node_name(document, field));
        if (path.size > LONGEST_PATH || limit->per_arg_count == MAX_ARGUMENTS)
            document_fail(document, field->line, "\"per\" takes at most %d arguments, with paths of %d bytes",
                          MAX_ARGUMENTS, LONGEST_PATH);
        if (!document->failed)
            paths[limit->per_arg_count++] =
                load_argument_path(document, field, (Text){path.data + prefix.size, path.size - prefix.size});
    }
    if (document->failed)
        return;
    qsort(paths, limit->per_arg_count, sizeof *paths, compare_paths);
    for (size_t i = 1; i < limit->per_arg_count; i++)
        if (!compare_paths(&paths[i - 1], &paths[i]))
            document_fail(document, node->line, "\"per\" names the argument %s twice",
                          document_quote(document, paths[i].text));
    limit->per_args = paths;
}

static void load_maximum(Document *document, const Node *node, Clause *limit) {
    const Node *calls = node_get(node, "max_calls"), *amount = node_get(node, "max_amount");
    if (calls) {
        refuse_key(document, node, "max_amount", "and \"max_calls\" cannot share a limit: write two");
        refuse_key(document, node, "currency",
                   "needs \"max_amount\"; to count calls in one currency, put it under \"when\"");
        refuse_key(document, node, "settle", "needs \"max_amount\"");
        limit->kind = CLAUSE_MAX_CALLS;
        limit->maximum = node_count(document, calls, 0);
    } else if (amount) {
        limit->kind = CLAUSE_MAX_AMOUNT;
        limit->maximum = node_amount(document, amount);
        limit->currency = load_currency(document, node_get(node, "currency"));
        limit->settle = node_boolean(document, node_get(node, "settle"), clause_is_on_models(limit));
    } else {
        document_fail(document, node->line, "a limit needs \"max_calls\" or \"max_amount\"");
    }
}

static void fit_to_models(Document *document, Clause *limit) {
    if (limit->then != THEN_DENY)
        document_warn(document, limit->line, "a model call cannot wait for approval, so this limit denies");
    if (limit->kind == CLAUSE_MAX_AMOUNT && !limit->settle)
        document_warn(document, limit->line, "a limit on models always settles");
    limit->then = THEN_DENY;
    limit->settle = limit->kind == CLAUSE_MAX_AMOUNT;
}

static Clause load_limit(Document *document, const Node *node, Policy *policy) {
    node_has_only(document, node, "a limit", LIMIT_KEYS);
    Clause limit = load_common(document, node, "a limit", policy);
    load_per(document, node_get(node, "per"), &limit);
    limit.window = node_duration(document, node_get(node, "window"), 0);
    load_maximum(document, node, &limit);
    if (clause_is_on_models(&limit))
        fit_to_models(document, &limit);
    limit.conditions_hash =
        node_hash(node_get(node, "when")) * 3 + node_hash(node_get(node, "unless")) * 2 + limit.settle;
    return limit;
}

static int compare_names(const void *a, const void *b) {
    const Clause *first = a, *second = b;
    int order = text_compare(first->name, second->name);
    return order ? order : (first->line > second->line) - (first->line < second->line);
}

static void refuse_repeated_names(Document *document, const Clause *clauses, size_t count) {
    Clause *sorted =
        memcpy(arena_new(&document->scratch, count * sizeof *sorted), clauses, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < count && !document->failed; i++)
        if (text_equal(sorted[i - 1].name, sorted[i].name))
            document_fail(document, sorted[i].line, "the name %s is used twice: it is also on line %u",
                          document_quote(document, sorted[i].name), sorted[i - 1].line);
}

static void index_clause(PolicyIndex *index, const Clause *clause, size_t number) {
    PatternIndex *by_name = clause_is_on_models(clause) ? &index->clauses_by_model : &index->clauses_by_tool;
    TextList names = clause_is_on_models(clause) ? clause->when->models
                     : clause->when              ? clause->when->tools
                                                 : (TextList){0};
    if (!names.count)
        pattern_index_add(by_name, number, TEXT("*"), &index->arena);
    for (size_t i = 0; i < names.count; i++)
        pattern_index_add(by_name, number, names.items[i], &index->arena);
}

void load_clauses(Document *document, const Node *rules, const Node *limits, Policy *policy) {
    Nodes rule_nodes = node_list(document, rules, MAX_SECTION_ENTRIES);
    Nodes limit_nodes = node_list(document, limits, MAX_SECTION_ENTRIES);
    size_t count = rule_nodes.count + limit_nodes.count;
    Clause *clauses = arena_new(document->results, count * sizeof *clauses);
    for (size_t i = 0; i < rule_nodes.count; i++)
        clauses[i] = load_rule(document, &rule_nodes.items[i], policy);
    for (size_t i = 0; i < limit_nodes.count; i++)
        clauses[rule_nodes.count + i] = load_limit(document, &limit_nodes.items[i], policy);
    refuse_repeated_names(document, clauses, count);
    for (size_t i = 0; i < count && !document->failed; i++)
        index_clause(policy->index, &clauses[i], i);
    policy->clauses = clauses;
    policy->clause_count = count;
}
