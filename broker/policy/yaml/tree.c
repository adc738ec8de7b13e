#include "broker/policy/yaml/tree.h"

#include "broker/policy/yaml/source.h"

#include <stdlib.h>
#include <yaml.h>

#define DIGITS "0123456789"

enum {
    MAX_DEPTH = 40,
    MAX_NODES = 1000000,
};

typedef struct Builder {
    Document *document;
    Text input;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t nodes;
} Builder;

static unsigned line_of(yaml_mark_t mark) {
    return (unsigned)mark.line + 1;
}

static bool mentions(const char *message, const char *word) {
    return message && strstr(message, word);
}

/* libyaml says only what it expected. This names the mistake that usually causes that error. */
static const char *advice_for(const yaml_parser_t *parser, Text line) {
    size_t column = parser->problem_mark.column;
    if (text_starts_with(line, TEXT("```")))
        return ": remove the Markdown fence";
    if (mentions(parser->context, "alias"))
        return ": put a pattern that starts with * in quotes";
    if (memchr(line.data, '\t', strspn(line.data, " \t-")) || mentions(parser->problem, "tab"))
        return ": indent with spaces, not tabs";
    if (mentions(parser->problem, "Unicode"))
        return ": write the character itself";
    if (mentions(parser->problem, "escape") || mentions(parser->problem, "hexdecimal"))
        return ": put text that has a backslash in single quotes";
    if (memmem(line.data, line.size, "\u00a0", 2))
        return ": the line has a no-break space (U+00A0)";
    if (mentions(parser->problem, "unexpected ':'"))
        return ": put text that ends in a colon in quotes";
    if (mentions(parser->problem, "mapping values"))
        return ": check the indentation, and put text that has \": \" in quotes";
    if (column < line.size && strchr("@`%", line.data[column]))
        return ": put text that starts with this character in quotes";
    return mentions(parser->context, "block") ? ": check the indentation and the quotes" : "";
}

static void report_syntax(Builder *builder) {
    const yaml_parser_t *parser = &builder->parser;
    Document *document = builder->document;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        document_fail(document, source_line_at(builder->input, parser->problem_offset), "%s", problem);
        return;
    }
    unsigned line = line_of(parser->problem_mark), start = line_of(parser->context_mark);
    const char *advice = advice_for(parser, source_line(builder->input, line));
    if (parser->context && start != line)
        document_fail(document, line, "%s %s from line %u%s", problem, parser->context, start, advice);
    else
        document_fail(document, line, "%s%s", problem, advice);
}

static yaml_event_type_t next_event(Builder *builder) {
    yaml_event_delete(&builder->event);
    if (!builder->document->failed && !yaml_parser_parse(&builder->parser, &builder->event))
        report_syntax(builder);
    return builder->event.type;
}

static bool is_one_of(const char *word, const char *a, const char *b, const char *c) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0 || strcmp(word, c) == 0;
}

static bool is_run_of(const char *text, const char *characters) {
    return *text && !text[strspn(text, characters)];
}

static bool is_number(const char *text) {
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'o'))
        return is_run_of(text + 2, text[1] == 'x' ? DIGITS "abcdefABCDEF" : "01234567");
    if (is_one_of(text, ".nan", ".NaN", ".NAN"))
        return true;
    text += *text == '-' || *text == '+';
    if (is_one_of(text, ".inf", ".Inf", ".INF"))
        return true;
    size_t whole = strspn(text, DIGITS), point = text[whole] == '.';
    size_t decimals = strspn(text + whole + point, DIGITS);
    const char *rest = text + whole + point + decimals;
    if (*rest == 'e' || *rest == 'E')
        return whole + decimals && is_run_of(rest + 1 + (rest[1] == '-' || rest[1] == '+'), DIGITS);
    return whole + decimals && !*rest;
}

/* By the core schema of YAML 1.2. */
static NodeKind kind_of_plain(const char *text) {
    if (!*text || strcmp(text, "~") == 0 || is_one_of(text, "null", "Null", "NULL"))
        return NODE_NULL;
    if (is_one_of(text, "true", "True", "TRUE") || is_one_of(text, "false", "False", "FALSE"))
        return NODE_BOOLEAN;
    return is_number(text) ? NODE_NUMBER : NODE_TEXT;
}

/* Word processors and web pages put these where YAML's own quotes and spaces were meant. */
static const char *lookalike_in(Text text) {
    static const char *const quotes[] = {"\u2018", "\u2019", "\u201c", "\u201d", "\u201e"};
    static const char *const spaces[] = {"\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"};
    for (size_t i = 0; i < COUNT_OF(quotes); i++)
        if (text_starts_with(text, text_of(quotes[i])))
            return "a curly quote: use straight ones";
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        const char *found = strstr(text.data, spaces[i]);
        if (found && (found == text.data || strchr(":-", found[-1]) || !found[strlen(spaces[i])]))
            return "a no-break or invisible space: use a plain one";
    }
    return NULL;
}

static void read_scalar(Builder *builder, Node *node) {
    Document *document = builder->document;
    Text text = {(const char *)builder->event.data.scalar.value, builder->event.data.scalar.length};
    bool plain = builder->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->text = text = source_restore(text, &document->scratch);
    node->kind = plain ? kind_of_plain(node->text.data) : NODE_TEXT;
    if (plain && (text_starts_with(text, TEXT("// ")) || text_starts_with(text, TEXT("/* "))))
        document_fail(document, node->line, "a comment starts with #");
    const char *lookalike = plain ? lookalike_in(node->text) : NULL;
    if (lookalike)
        document_fail(document, node->line, "%s has %s", document_quote(document, text), lookalike);
}

static const char *unsupported_in(const yaml_event_t *event) {
    static const char ANCHOR[] = "an anchor, which is not supported: put text that starts with & in quotes";
    static const char TAG[] = "a tag, which is not supported: put text that starts with ! in quotes";
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return event->data.scalar.anchor ? ANCHOR : event->data.scalar.tag ? TAG : NULL;
    case YAML_SEQUENCE_START_EVENT:
        return event->data.sequence_start.anchor ? ANCHOR : event->data.sequence_start.tag ? TAG : NULL;
    case YAML_MAPPING_START_EVENT:
        return event->data.mapping_start.anchor ? ANCHOR : event->data.mapping_start.tag ? TAG : NULL;
    default:
        return "an alias, which is not supported: put a pattern that starts with * in quotes";
    }
}

static int compare_keys(const void *a, const void *b) {
    const Node *first = a, *second = b;
    int order = text_compare(first->key, second->key);
    return order ? order : (first->line > second->line) - (first->line < second->line);
}

/* Sorts the members. */
static void refuse_repeated_keys(Document *document, Node *members, size_t count) {
    qsort(members, count, sizeof *members, compare_keys);
    for (size_t i = 1; i < count && !document->failed; i++)
        if (text_equal(members[i - 1].key, members[i].key))
            document_fail(document, members[i].line, "the key %s is repeated: it is also on line %u",
                          document_quote(document, members[i].key), members[i - 1].line);
}

static Node read_node(Builder *builder, Text key, unsigned depth);

static Node read_member(Builder *builder, Text parent, unsigned depth) {
    Node key = read_node(builder, parent, depth);
    if (key.kind == NODE_NULL && !key.text.size)
        document_fail(builder->document, key.line, "a key is missing: put a lone ? or : in quotes");
    if (!key.text.data)
        document_fail(builder->document, key.line, "a key must be text: put one that has { or [ in quotes");
    next_event(builder);
    Node member = read_node(builder, text_or(key.text, TEXT("")), depth);
    member.line = key.line;
    return member;
}

static void read_items(Builder *builder, Node *node, unsigned depth) {
    Document *document = builder->document;
    bool is_map = node->kind == NODE_MAP;
    CLEANUP(buffer_deinit) Buffer items = {0};
    while (next_event(builder) != (is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT) &&
           !document->failed) {
        Node item = is_map ? read_member(builder, node->key, depth) : read_node(builder, node->key, depth);
        buffer_add(&items, &item, sizeof item);
    }
    node->count = items.size / sizeof(Node);
    node->items = memcpy(arena_new(&document->scratch, items.size), buffer_text(&items).data, items.size);
    if (is_map && node->count > 1)
        refuse_repeated_keys(document, (Node *)items.data, node->count);
}

static Node read_node(Builder *builder, Text key, unsigned depth) {
    Document *document = builder->document;
    Node node = {.key = key, .line = line_of(builder->event.start_mark)};
    const char *unsupported = unsupported_in(&builder->event);
    if (unsupported) {
        document_fail(document, node.line, "%s has %s", key.data ? document_quote(document, key) : "the file",
                      unsupported);
    } else if (depth > MAX_DEPTH) {
        document_fail(document, node.line, "lists and maps are nested more than %d deep", MAX_DEPTH);
    } else if (++builder->nodes > MAX_NODES) {
        document_fail(document, node.line, "the file has more than %d values", MAX_NODES);
    } else if (builder->event.type == YAML_SCALAR_EVENT) {
        read_scalar(builder, &node);
    } else {
        node.kind = builder->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
        read_items(builder, &node, depth + 1);
    }
    return node;
}

static void read_stream(Builder *builder) {
    Document *document = builder->document;
    next_event(builder);
    if (next_event(builder) == YAML_DOCUMENT_START_EVENT) {
        next_event(builder);
        document->root = read_node(builder, NO_TEXT, 0);
        next_event(builder);
        if (next_event(builder) == YAML_DOCUMENT_START_EVENT)
            document_fail(document, line_of(builder->event.start_mark),
                          "a second document starts here, and a file may hold only one");
    }
    if (document->root.kind == NODE_NULL)
        document_fail(document, 1, "the file is empty");
}

void tree_read(Document *document) {
    Text input = source_for_libyaml(document->source, &document->scratch);
    Builder builder = {.document = document, .input = input};
    if (!yaml_parser_initialize(&builder.parser))
        abort();
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)input.data, input.size);
    read_stream(&builder);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
}
