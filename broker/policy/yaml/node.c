#include "broker/policy/yaml/node.h"

#include "broker/policy/yaml/spelling.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_LIST_ITEMS = 100000
};

static const char *key_of(Document *document, const Node *node) {
    return node->key.data ? document_quote(document, node->key) : "the file";
}

static const char *describe(Document *document, const Node *node) {
    switch (node->kind) {
    case NODE_NULL:
        return node->text.size ? "null" : "empty";
    case NODE_LIST:
        return "a list";
    case NODE_MAP:
        return "a map";
    case NODE_TEXT:
        return text_format(&document->scratch, "the text %s", document_quote(document, node->text)).data;
    default:
        return text_copy(&document->scratch, text_cut(node->text, 40)).data;
    }
}

void node_reject(Document *document, const Node *node, const char *expected) {
    if (!document->failed)
        document_fail(document, node->line, "%s must be %s, but is %s", key_of(document, node), expected,
                      describe(document, node));
}

void node_refuse_empty(Document *document, const Node *node) {
    if (node && (node->kind == NODE_LIST || node->kind == NODE_MAP) && !node->count)
        document_fail(document, node->line, "%s is empty: fill it in or remove it", key_of(document, node));
}

static bool is_kind(Document *document, const Node *node, NodeKind kind, const char *expected) {
    if (node && node->kind != kind)
        node_reject(document, node, expected);
    return node && !document->failed;
}

const Node *node_get(const Node *map, const char *key) {
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (text_is(map->items[i].key, key))
            return &map->items[i];
    return NULL;
}

const Node *node_require(Document *document, const Node *map, const char *what, const char *key) {
    const Node *member = node_get(map, key);
    if (!member)
        document_fail(document, map->line, "%s needs \"%s\"", what, key);
    return member;
}

static size_t position_among(Words words, Text text) {
    size_t position = 0;
    while (words[position] && !text_is(text, words[position]))
        position++;
    return position;
}

/* A hint for an unknown word: the nearest valid word as a question, or else the list of them all. */
static const char *hint_for(Document *document, Text typed, Words words) {
    size_t count = position_among(words, NO_TEXT);
    Text *choices = arena_new(&document->scratch, count * sizeof *choices);
    Text all = TEXT("expected");
    for (size_t i = 0; i < count; i++) {
        choices[i] = text_of(words[i]);
        all = text_format(&document->scratch, "%s%s%s", all.data,
                          !i              ? " "
                          : i + 1 < count ? ", "
                                          : " or ",
                          words[i]);
    }
    Text nearest = suggest_nearest(typed, (TextList){choices, count});
    return nearest.data ? text_format(&document->scratch, "did you mean \"%s\"?", nearest.data).data
                        : all.data;
}

/* Inside braces, a punctuation mistake shows up as a key that has no value. */
static const char *hint_for_key(Document *document, const Node *member, Words keys) {
    const char *key = member->key.data;
    if (member->kind == NODE_NULL && strchr(key, ':'))
        return "put a space after the colon";
    if (member->kind == NODE_NULL && key[0] >= '0' && key[0] <= '9')
        return "write a number without commas";
    if (member->kind == NODE_NULL && strchr(key, ' '))
        return "put text that has a comma in quotes";
    return hint_for(document, member->key, keys);
}

bool node_has_only(Document *document, const Node *map, const char *what, Words keys) {
    if (map && map->kind != NODE_MAP && !document->failed)
        document_fail(document, map->line, "%s must be a map of keys and values, but %s has %s", what,
                      key_of(document, map), map->kind == NODE_NULL ? "nothing" : describe(document, map));
    for (size_t i = 0; map && i < map->count && !document->failed; i++) {
        const Node *member = &map->items[i];
        if (keys[position_among(keys, member->key)])
            continue;
        document_fail(document, member->line, "unknown key %s in %s: %s", key_of(document, member), what,
                      hint_for_key(document, member, keys));
    }
    return map && !document->failed;
}

static Nodes items_of(Document *document, const Node *node, size_t most) {
    if (node->count > most)
        document_fail(document, node->items[most].line, "%s has more than %zu entries",
                      key_of(document, node), most);
    return document->failed ? (Nodes){0} : (Nodes){node->items, node->count};
}

Nodes node_members(Document *document, const Node *map, size_t most) {
    return is_kind(document, map, NODE_MAP, "a map") ? items_of(document, map, most) : (Nodes){0};
}

Nodes node_list(Document *document, const Node *list, size_t most) {
    bool is_list = is_kind(document, list, NODE_LIST, "a list, with \"- \" before each entry");
    return is_list ? items_of(document, list, most) : (Nodes){0};
}

Nodes node_one_or_more(Document *document, const Node *node) {
    if (node && node->kind == NODE_LIST)
        return items_of(document, node, MAX_LIST_ITEMS);
    return (Nodes){node, node != NULL};
}

static Text checked_text(Document *document, const Node *node, Text text, const char *controls_allowed) {
    if (!text.size)
        document_fail(document, node->line, "%s has an empty text", key_of(document, node));
    if (text.size > MAX_NOTE_BYTES)
        document_fail(document, node->line, "%s has a text of more than %d bytes", key_of(document, node),
                      MAX_NOTE_BYTES);
    for (size_t i = 0; i < text.size && !document->failed; i++) {
        char c = text.data[i];
        if (((uint8_t)c < ' ' || c == 0x7f) && (!c || !strchr(controls_allowed, c)))
            document_fail(document, node->line, "%s has a control character in %s: %s",
                          key_of(document, node), document_quote(document, text),
                          c == '\n' ? "keep it on one line"
                                    : "put text that has a backslash in single quotes");
    }
    if (!*controls_allowed && text.size && (text.data[0] == ' ' || text.data[text.size - 1] == ' '))
        document_warn(document, node->line, "%s starts or ends with a space", document_quote(document, text));
    return document->failed ? NO_TEXT : text_copy(document->results, text);
}

static bool is_text(Document *document, const Node *node) {
    return is_kind(document, node, NODE_TEXT, node && node->text.size ? "text (put it in quotes)" : "text");
}

Text node_text(Document *document, const Node *node) {
    return is_text(document, node) ? checked_text(document, node, node->text, "\t\r\n") : NO_TEXT;
}

Text node_name(Document *document, const Node *node) {
    return is_text(document, node) ? checked_text(document, node, node->text, "") : NO_TEXT;
}

Text node_key_name(Document *document, const Node *member) {
    return checked_text(document, member, member->key, "");
}

Text node_id(Document *document, const Node *node) {
    return node && node->kind == NODE_NUMBER ? checked_text(document, node, node->text, "")
                                             : node_name(document, node);
}

TextList node_texts(Document *document, const Node *one_or_more, TextReader *read) {
    Nodes nodes = node_one_or_more(document, one_or_more);
    Text *items = nodes.count ? arena_new(document->results, nodes.count * sizeof *items) : NULL;
    for (size_t i = 0; i < nodes.count; i++)
        items[i] = read(document, &nodes.items[i]);
    return document->failed ? (TextList){0} : (TextList){items, nodes.count};
}

bool node_boolean(Document *document, const Node *node, bool otherwise) {
    return is_kind(document, node, NODE_BOOLEAN, "true or false") ? ascii_lower(node->text.data[0]) == 't'
                                                                  : otherwise;
}

static Value number_of(Document *document, const Node *node) {
    const char *text = node->text.data;
    int base = text[1] == 'x' ? 16 : text[1] == 'o' ? 8 : 10;
    Value number = {.type = MSGPACK_OBJECT_POSITIVE_INTEGER};
    errno = 0;
    if (base == 10 && strpbrk(text, ".eE"))
        number = (Value){.type = MSGPACK_OBJECT_FLOAT64,
                         .via.f64 = strpbrk(text, "nN") ? NAN : strtod(text, NULL)};
    else if (text[0] == '-')
        number = value_of_integer(strtoll(text, NULL, 10));
    else
        number.via.u64 = strtoull(base == 10 ? text : text + 2, NULL, base);
    if (errno || value_canonicalize(&number))
        node_reject(document, node, "a finite number that fits 64 bits");
    return number;
}

int64_t node_count(Document *document, const Node *node, int64_t otherwise) {
    static const char EXPECTED[] = "a whole number from 0 up";
    if (!is_kind(document, node, NODE_NUMBER, EXPECTED))
        return otherwise;
    Value number = number_of(document, node);
    if (number.type != MSGPACK_OBJECT_POSITIVE_INTEGER)
        node_reject(document, node, EXPECTED);
    return value_integer(&number);
}

Amount node_amount(Document *document, const Node *node) {
    Amount amount = NO_AMOUNT;
    /* Try the amount's own text first, since a float would lose digits of a large amount. */
    if (!node || (node->text.data && !amount_from_text(node->text, &amount)))
        return amount;
    Value number =
        node->text.data && node->kind == NODE_NUMBER ? number_of(document, node) : value_of_text(NO_TEXT);
    if (amount_from_value(&number, &amount))
        node_reject(document, node, "a plain number from 0 to 10^12, such as 1000 or 12.50");
    return amount;
}

Millis node_duration(Document *document, const Node *node, Millis otherwise) {
    Millis duration = otherwise;
    if (node && (!duration_from_text(node->text, &duration) || !duration))
        node_reject(document, node, "a length of time above 0, such as 90s, 15m, 24h or 7d");
    return duration;
}

unsigned node_choice(Document *document, const Node *node, Words words, unsigned otherwise) {
    if (!node || document->failed)
        return otherwise;
    size_t position = position_among(words, node->text);
    if (words[position])
        return (unsigned)position;
    document_fail(document, node->line, "%s cannot be %s: %s", key_of(document, node),
                  node->kind == NODE_TEXT ? document_quote(document, node->text) : describe(document, node),
                  hint_for(document, node->text, words));
    return otherwise;
}

static Value value_of_node(Document *document, const Node *node);

static Value list_of_node(Document *document, const Node *node) {
    Value *items = arena_new(document->results, node->count * sizeof *items);
    for (size_t i = 0; i < node->count; i++)
        items[i] = value_of_node(document, &node->items[i]);
    return (Value){.type = MSGPACK_OBJECT_ARRAY, .via.array = {(uint32_t)node->count, items}};
}

static Value map_of_node(Document *document, const Node *node) {
    msgpack_object_kv *members = arena_new(document->results, node->count * sizeof *members);
    for (size_t i = 0; i < node->count; i++) {
        members[i].key = value_of_text(text_copy(document->results, node->items[i].key));
        members[i].val = value_of_node(document, &node->items[i]);
    }
    return (Value){.type = MSGPACK_OBJECT_MAP, .via.map = {(uint32_t)node->count, members}};
}

static Value value_of_node(Document *document, const Node *node) {
    switch (node->kind) {
    case NODE_BOOLEAN:
        return (Value){.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = node_boolean(document, node, false)};
    case NODE_NUMBER:
        return number_of(document, node);
    case NODE_TEXT:
        return value_of_text(text_copy(document->results, node->text));
    case NODE_LIST:
        return list_of_node(document, node);
    case NODE_MAP:
        return map_of_node(document, node);
    default:
        return value_of_text(NO_TEXT);
    }
}

const Value *node_value(Document *document, const Node *node) {
    if (!node)
        return NULL;
    Value *value = arena_new(document->results, sizeof *value);
    *value = value_of_node(document, node);
    const char *problem = value_canonicalize(value);
    if (problem)
        document_fail(document, node->line, "%s %s", key_of(document, node), problem);
    return value;
}
