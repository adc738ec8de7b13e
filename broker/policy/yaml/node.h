/*
 * Typed values from a document's nodes. Each reader takes NULL for a key that is not there, fails the
 * document on a node of the wrong kind, and keeps its result in the document's results.
 */
#pragma once

#include "broker/policy/yaml/document.h"
#include "proto/base/timestamp.h"
#include "proto/wire/amount.h"

/* A list of words that ends with NULL. */
typedef const char *const Words[];

typedef struct Nodes {
    const Node *items;
    size_t count;
} Nodes;

/* The member of a map, or NULL. */
const Node *node_get(const Node *map, const char *key);
/* The same, but it fails if there is none. `what` reads like "a rule". */
const Node *node_require(Document *document, const Node *map, const char *what, const char *key);
/* Says that the node's key "must be" something else. */
void node_reject(Document *document, const Node *node, const char *expected);
void node_refuse_empty(Document *document, const Node *node);

/* Whether it is a map with none but these keys. */
bool node_has_only(Document *document, const Node *map, const char *what, Words keys);
Nodes node_members(Document *document, const Node *map, size_t most);
Nodes node_list(Document *document, const Node *list, size_t most);
/* A list, or one value in place of one. */
Nodes node_one_or_more(Document *document, const Node *node);

/* Text of 1 to 4,096 bytes, with no control character but tabs and line breaks. */
Text node_text(Document *document, const Node *node);
/* The same on one line: a name or a pattern. */
Text node_name(Document *document, const Node *node);
Text node_key_name(Document *document, const Node *member);
/* A name that may be written as a number. */
Text node_id(Document *document, const Node *node);
typedef Text TextReader(Document *document, const Node *node);
TextList node_texts(Document *document, const Node *one_or_more, TextReader *read);

bool node_boolean(Document *document, const Node *node, bool otherwise);
int64_t node_count(Document *document, const Node *node, int64_t otherwise);
/* NO_AMOUNT for NULL. */
Amount node_amount(Document *document, const Node *node);
/* Longer than 0. */
Millis node_duration(Document *document, const Node *node, Millis otherwise);
/* The position of its text among the words. */
unsigned node_choice(Document *document, const Node *node, Words words, unsigned otherwise);
/* Any JSON value, canonical. */
const Value *node_value(Document *document, const Node *node);
