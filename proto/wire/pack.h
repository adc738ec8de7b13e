/* Writes MessagePack at the end of a Buffer. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/value.h"

void pack_nil(Buffer *out);
void pack_bool(Buffer *out, bool truth);
void pack_integer(Buffer *out, int64_t integer);
void pack_double(Buffer *out, double number);
/* Nil for an absent text or value. */
void pack_text(Buffer *out, Text text);
void pack_value(Buffer *out, const Value *value);
void pack_texts(Buffer *out, TextList list);
/* Headers: that many values, or keys and values, follow. */
void pack_array(Buffer *out, size_t count);
void pack_map(Buffer *out, size_t count);

/* A map or an array whose size is known only at its end. */
typedef struct Group {
    Buffer *out;
    size_t start;
    uint32_t count;
} Group;

Group group_begin_map(Buffer *out);
Group group_begin_array(Buffer *out);
void group_end(const Group *group);

/* Each starts a member, and returns where to pack its one value. */
Buffer *group_item(Group *array);
Buffer *group_key(Group *map, const char *key);

/* Members of a map. Absent texts and values are left out. */
void group_text(Group *map, const char *key, Text text);
void group_string(Group *map, const char *key, const char *string);
void group_value(Group *map, const char *key, const Value *value);
void group_integer(Group *map, const char *key, int64_t integer);
void group_bool(Group *map, const char *key, bool truth);
