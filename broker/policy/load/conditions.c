/* `when`, `unless` and the tests on arguments. */
#include "broker/policy/load/load.h"
#include "broker/policy/match/host.h"
#include "broker/policy/match/path.h"
#include "broker/policy/shell/file_patterns.h"

enum {
    MAX_ARGUMENT_TESTS = 1000
};

Words CONDITION_KEYS = {
    "tools",      "agents",       "users",    "resources",    "actions", "labels", "data_classes",
    "min_amount", "amount_above", "currency", "irreversible", "args",    "models", "reads",
    "writes",     "touches",      NULL};
Words ARGUMENT_TEST_KEYS = {"equals",         "in",    "min",  "max",  "contains",
                            "matches",        "under", "host", "from", "not_from",
                            "links_not_from", "runs",  NULL};

static bool is_filled_map(Document *document, const Node *map, const char *what, Words keys) {
    if (!node_has_only(document, map, what, keys))
        return false;
    node_refuse_empty(document, map);
    for (size_t i = 0; i < map->count; i++)
        node_refuse_empty(document, &map->items[i]);
    return !document->failed;
}

/*
 * A nil argument counts as absent, and a list is tested item by item. So nothing could ever equal nil or a
 * list.
 */
static void check_choice(Document *document, const Node *node) {
    if (node->kind == NODE_NULL || node->kind == NODE_LIST)
        node_reject(document, node,
                    text_is(node->key, "in") ? "a list of texts, numbers or booleans"
                                             : "one value (\"in\" takes several)");
    else if (node->kind == NODE_TEXT && node->text.size)
        node_text(document, node);
}

static const Value *load_equals(Document *document, const Node *node) {
    if (node)
        check_choice(document, node);
    return node_value(document, node);
}

static const Value *load_in(Document *document, const Node *node) {
    if (!node)
        return NULL;
    Nodes choices = node_one_or_more(document, node);
    for (size_t i = 0; i < choices.count; i++)
        check_choice(document, &choices.items[i]);
    Node list = {.kind = NODE_LIST,
                 .line = node->line,
                 .key = node->key,
                 .items = choices.items,
                 .count = choices.count};
    return node_value(document, &list);
}

static const Value *load_bound(Document *document, const Node *node) {
    if (node && node->kind != NODE_NUMBER)
        node_reject(document, node, "a number");
    return node_value(document, node);
}

static const Regex *load_regex(Document *document, const Node *node, PolicyIndex *index) {
    Text source = node_text(document, node);
    if (!source.data)
        return NULL;
    if (source.data[source.size - 1] == '\n' && !text_starts_with(source, TEXT("(?x")))
        document_fail(document, node->line,
                      "\"matches\" ends in a line break: start the block with |- or >-, or write \\n");
    if (!index->regexes)
        index->regexes = regex_set_new();
    Fault fault;
    const Regex *regex = regex_set_add(index->regexes, source, &fault);
    if (!regex)
        document_fail(document, node->line, "\"matches\" is not a regular expression: %s", fault.message);
    return regex;
}

static Text load_directory(Document *document, const Node *node) {
    Text path = node_name(document, node);
    if (!(path_is_clear(path) || path_is_from_home(path)) || strchr(path.data, '*'))
        node_reject(document, node, "an absolute directory or one in ~/, without a *");
    return path;
}

static void load_hosts(Document *document, const Node *node, ArgumentTest *test) {
    Nodes nodes = node_one_or_more(document, node);
    Text *patterns = arena_new(document->results, nodes.count * sizeof *patterns);
    for (size_t i = 0; i < nodes.count; i++) {
        char room[HOST_TEXT_SIZE];
        Text written = node_name(document, &nodes.items[i]);
        Text pattern = written.data ? host_pattern(written, room) : NO_TEXT;
        if (pattern.data)
            patterns[test->hosts.count++] = text_copy(document->results, pattern);
        else
            document_warn(document, nodes.items[i].line,
                          "%s can never match a host: write it in ASCII, with no scheme, port or path",
                          document_quote(document, written));
    }
    test->hosts.items = patterns;
    test->has_hosts = node != NULL;
}

static const ProvenanceTest *load_provenance(Document *document, const Node *node, Text path,
                                             PolicyIndex *index) {
    ProvenanceTest test = {.argument = path};
    test.from = load_sources(document, node_get(node, "from"), index);
    test.not_from = load_sources(document, node_get(node, "not_from"), index);
    test.links_not_from = load_sources(document, node_get(node, "links_not_from"), index);
    if (!test.from.count && !test.not_from.count && !test.links_not_from.count)
        return NULL;
    return memcpy(arena_new(document->results, sizeof test), &test, sizeof test);
}

static CommandPatterns load_runs(Document *document, const Node *node) {
    Nodes nodes = node_one_or_more(document, node);
    CommandPattern *patterns = arena_new(document->results, nodes.count * sizeof *patterns);
    for (size_t i = 0; i < nodes.count; i++) {
        Text text = node_name(document, &nodes.items[i]);
        const char *expected =
            text.data ? command_pattern_parse(text, document->results, &patterns[i]) : NULL;
        if (expected)
            node_reject(document, &nodes.items[i], expected);
    }
    return (CommandPatterns){patterns, nodes.count};
}

static Text load_file_pattern(Document *document, const Node *node) {
    /* To YAML, a bare ~ is nothing. */
    Text text = node->kind == NODE_NULL && text_is(node->text, "~") ? TEXT("~") : node_name(document, node);
    const char *expected = text.data ? file_pattern_check(text) : NULL;
    if (expected)
        node_reject(document, node, expected);
    return text;
}

static ArgumentTest load_test(Document *document, const Node *node, PolicyIndex *index) {
    ArgumentTest test = {.path = load_argument_path(document, node, node_key_name(document, node))};
    if (node->kind != NODE_MAP)
        node_reject(document, node, "a test, such as {equals: VALUE}");
    if (!is_filled_map(document, node, "an argument's test", ARGUMENT_TEST_KEYS))
        return test;
    test.equals = load_equals(document, node_get(node, "equals"));
    test.in = load_in(document, node_get(node, "in"));
    test.min = load_bound(document, node_get(node, "min"));
    test.max = load_bound(document, node_get(node, "max"));
    test.contains = node_texts(document, node_get(node, "contains"), node_text);
    test.matches = load_regex(document, node_get(node, "matches"), index);
    test.under = node_texts(document, node_get(node, "under"), load_directory);
    load_hosts(document, node_get(node, "host"), &test);
    test.runs = load_runs(document, node_get(node, "runs"));
    test.provenance = load_provenance(document, node, test.path.text, index);
    if (test.min && test.max && value_number(test.min) > value_number(test.max))
        document_warn(document, node->line, "no number passes this test: \"min\" is above \"max\"");
    return test;
}

static void load_tests(Document *document, const Node *args, Condition *condition, PolicyIndex *index) {
    Nodes nodes = node_members(document, args, MAX_ARGUMENT_TESTS);
    ArgumentTest *tests = arena_new(document->results, nodes.count * sizeof *tests);
    for (size_t i = 0; i < nodes.count; i++)
        tests[i] = load_test(document, &nodes.items[i], index);
    condition->args = tests;
    condition->arg_count = nodes.count;
}

const Condition *load_condition(Document *document, const Node *node, Side side, Policy *policy) {
    if (!is_filled_map(document, node, "a condition", CONDITION_KEYS))
        return NULL;
    Condition *condition = arena_new(document->results, sizeof *condition);
    condition->side = side;
    condition->line = node->line;
    condition->tools = node_texts(document, node_get(node, "tools"), node_name);
    condition->models = node_texts(document, node_get(node, "models"), node_name);
    condition->agents = node_texts(document, node_get(node, "agents"), node_id);
    condition->users = node_texts(document, node_get(node, "users"), node_id);
    condition->resources = node_texts(document, node_get(node, "resources"), node_name);
    condition->actions = node_texts(document, node_get(node, "actions"), node_name);
    condition->labels = node_texts(document, node_get(node, "labels"), node_name);
    condition->data_classes = node_texts(document, node_get(node, "data_classes"), node_name);
    condition->currencies = node_texts(document, node_get(node, "currency"), load_currency);
    condition->min_amount = node_amount(document, node_get(node, "min_amount"));
    condition->amount_above = node_amount(document, node_get(node, "amount_above"));
    condition->irreversible = load_stated(document, node_get(node, "irreversible"));
    condition->files[ACCESS_READ] = node_texts(document, node_get(node, "reads"), load_file_pattern);
    condition->files[ACCESS_WRITE] = node_texts(document, node_get(node, "writes"), load_file_pattern);
    condition->files[ACCESS_BOTH] = node_texts(document, node_get(node, "touches"), load_file_pattern);
    load_tests(document, node_get(node, "args"), condition, policy->index);
    return condition;
}
