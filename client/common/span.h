/*
 * Finds the parts of JSON text without decoding it. What a server sends must reach the host as it was
 * written, even with half a surrogate pair, a 70-bit integer or a NaN, each of which a parser refuses. Any
 * bytes are safe here, but nothing is validated: no call is ever judged by these.
 */
#pragma once

#include "proto/wire/value.h"

typedef struct SpanWalk {
    const char *at;
    const char *end;
    bool keyed;
    Text key;   /* between its quotes, escapes and all; absent in an array */
    Text value; /* as JSON text */
} SpanWalk;

/* Over the members of an object, or the items of an array. Anything else has none. */
SpanWalk span_members(Text json);
SpanWalk span_items(Text json);
bool span_next(SpanWalk *walk);

/* The last member of that name, or an absent text. */
Text span_get(Text object, const char *key);
/* NULL if it is absent or no JSON. */
Value *span_decode(Text json, Arena *arena);
