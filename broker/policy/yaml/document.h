/*
 * A YAML 1.2 file as a tree, with line numbers. Only the first error is kept, and after it every reader
 * returns a harmless result. So a loader reads straight through, and checks for an error once, at the end.
 */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/fault.h"

enum {
    MAX_DOCUMENT_BYTES = 4 << 20
};

typedef enum NodeKind {
    NODE_NULL,
    NODE_BOOLEAN,
    NODE_NUMBER,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

typedef struct Node {
    NodeKind kind;
    unsigned line; /* of its key, in a map */
    Text key;      /* in a list, the list's own */
    Text text;     /* a scalar as it reads, followed by a NUL */
    const struct Node *items;
    size_t count;
} Node;

typedef struct Document {
    const char *name;
    Text source; /* as UTF-8 */
    Text bytes;  /* the same, as they were in the file */
    Node root;
    Arena *results; /* for what outlives the document */
    Arena scratch;
    Fault *fault;
    bool failed;
    Buffer warnings; /* of Text */
} Document;

void document_init(Document *document, const char *name, Arena *results, Fault *fault);
void document_deinit(Document *document);

/* From bytes, or from the file of the document's name. Each is false once the document has failed. */
bool document_parse(Document *document, Text bytes);
bool document_load(Document *document);

/* Both write "FILE:LINE: " first. */
void document_fail(Document *document, unsigned line, const char *format, ...) PRINTF_LIKE(3, 4);
void document_warn(Document *document, unsigned line, const char *format, ...) PRINTF_LIKE(3, 4);
TextList document_warnings(const Document *document);

/* Text from the file for a message: quoted, cut short, and with control characters escaped. */
const char *document_quote(Document *document, Text text);
