/* JSON values, held as msgpack-c holds them. Everything that reads a Value takes NULL for an absent one. */
#pragma once

#include "proto/base/text.h"

#include <stdint.h>

typedef msgpack_object Value;

/* Decodes bytes that scan_message() has passed. Strings point into them, and the rest into the arena. */
bool value_decode(Text bytes, Arena *arena, Value *value);

/*
 * Gives a value the one form that all values equal to it share: keys sorted, and whole floats as integers.
 * Returns NULL, or why it is not a JSON value.
 */
const char *value_canonicalize(Value *value);
/* At any depth. Takes NULL. */
size_t value_count_floats(const Value *value);

/* For canonical values. */
bool value_equal(const Value *a, const Value *b);

/* The member of a map; NULL if it is absent or nil, or this is no map. */
const Value *value_get(const Value *map, const char *key);
/* The same for any key, and a nil member is found. */
const Value *value_find(const Value *map, Text key);

/* Each gives an absent text, 0 or false for a value of another type. */
Text value_text(const Value *value);
int64_t value_integer(const Value *value);
bool value_is_true(const Value *value);
size_t value_count(const Value *array);
TextList value_texts(const Value *array, Arena *arena);

bool value_is_number(const Value *value);
double value_number(const Value *value);

static inline bool value_is(const Value *value, msgpack_object_type type) {
    return value && value->type == type;
}

static inline const Value *value_at(const Value *array, size_t index) {
    return array && index < value_count(array) ? &array->via.array.ptr[index] : NULL;
}

Value value_of_text(Text text);
Value value_of_integer(int64_t integer);
