#include "proto/wire/value.h"

#include <math.h>
#include <stdlib.h>

bool value_decode(Text bytes, Arena *arena, Value *value) {
    size_t offset = 0;
    return msgpack_unpack(bytes.data, bytes.size, &offset, arena, value) == MSGPACK_UNPACK_SUCCESS;
}

static const char *canonicalize_float(Value *value) {
    double number = value->via.f64;
    if (!isfinite(number))
        return "holds a number that is not finite";
    if (number != trunc(number) || number < -0x1p63 || number >= 0x1p64)
        value->type = MSGPACK_OBJECT_FLOAT64;
    else if (number < 0)
        *value = value_of_integer((int64_t)number);
    else
        *value = (Value){.type = MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = (uint64_t)number};
    return NULL;
}

static int compare_keys(const void *a, const void *b) {
    const msgpack_object_kv *first = a, *second = b;
    return text_compare(value_text(&first->key), value_text(&second->key));
}

static const char *canonicalize_map(msgpack_object_map *map) {
    for (size_t i = 0; i < map->size; i++) {
        if (map->ptr[i].key.type != MSGPACK_OBJECT_STR)
            return "holds a key that is not a string";
        const char *problem = value_canonicalize(&map->ptr[i].key);
        if (problem || (problem = value_canonicalize(&map->ptr[i].val)))
            return problem;
    }
    if (map->size > 1)
        qsort(map->ptr, map->size, sizeof *map->ptr, compare_keys);
    for (size_t i = 1; i < map->size; i++)
        if (compare_keys(&map->ptr[i - 1], &map->ptr[i]) == 0)
            return "holds a repeated key";
    return NULL;
}

const char *value_canonicalize(Value *value) {
    const char *problem = NULL;
    switch (value->type) {
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return canonicalize_float(value);
    case MSGPACK_OBJECT_STR:
        return text_is_utf8(value_text(value)) ? NULL : "holds a string that is not UTF-8";
    case MSGPACK_OBJECT_ARRAY:
        for (size_t i = 0; i < value->via.array.size && !problem; i++)
            problem = value_canonicalize(&value->via.array.ptr[i]);
        return problem;
    case MSGPACK_OBJECT_MAP:
        return canonicalize_map(&value->via.map);
    case MSGPACK_OBJECT_BIN:
    case MSGPACK_OBJECT_EXT:
        return "holds binary or extension data, which JSON does not have";
    default:
        return NULL;
    }
}

size_t value_count_floats(const Value *value) {
    size_t count = value_is(value, MSGPACK_OBJECT_FLOAT32) || value_is(value, MSGPACK_OBJECT_FLOAT64);
    for (size_t i = 0; value_is(value, MSGPACK_OBJECT_ARRAY) && i < value->via.array.size; i++)
        count += value_count_floats(&value->via.array.ptr[i]);
    for (size_t i = 0; value_is(value, MSGPACK_OBJECT_MAP) && i < value->via.map.size; i++)
        count += value_count_floats(&value->via.map.ptr[i].val);
    return count;
}

bool value_equal(const Value *a, const Value *b) {
    return a && b ? msgpack_object_equal(*a, *b) : a == b;
}

const Value *value_find(const Value *map, Text key) {
    if (value_is(map, MSGPACK_OBJECT_MAP))
        for (size_t i = 0; i < map->via.map.size; i++)
            if (text_equal(value_text(&map->via.map.ptr[i].key), key))
                return &map->via.map.ptr[i].val;
    return NULL;
}

const Value *value_get(const Value *map, const char *key) {
    const Value *member = value_find(map, text_of(key));
    return value_is(member, MSGPACK_OBJECT_NIL) ? NULL : member;
}

Text value_text(const Value *value) {
    if (!value_is(value, MSGPACK_OBJECT_STR))
        return NO_TEXT;
    /* msgpack-c may leave an empty string without an address. */
    return value->via.str.size ? (Text){value->via.str.ptr, value->via.str.size} : TEXT("");
}

int64_t value_integer(const Value *value) {
    if (value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
        return value->via.u64 > INT64_MAX ? INT64_MAX : (int64_t)value->via.u64;
    return value_is(value, MSGPACK_OBJECT_NEGATIVE_INTEGER) ? value->via.i64 : 0;
}

bool value_is_true(const Value *value) {
    return value_is(value, MSGPACK_OBJECT_BOOLEAN) && value->via.boolean;
}

size_t value_count(const Value *array) {
    return value_is(array, MSGPACK_OBJECT_ARRAY) ? array->via.array.size : 0;
}

static bool is_float(const Value *value) {
    return value_is(value, MSGPACK_OBJECT_FLOAT64) || value_is(value, MSGPACK_OBJECT_FLOAT32);
}

bool value_is_number(const Value *value) {
    return is_float(value) || value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
           value_is(value, MSGPACK_OBJECT_NEGATIVE_INTEGER);
}

double value_number(const Value *value) {
    if (value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
        return (double)value->via.u64;
    return is_float(value) ? value->via.f64 : (double)value_integer(value);
}

Value value_of_text(Text text) {
    if (!text.data)
        return (Value){.type = MSGPACK_OBJECT_NIL};
    return (Value){.type = MSGPACK_OBJECT_STR, .via.str = {.size = (uint32_t)text.size, .ptr = text.data}};
}

Value value_of_integer(int64_t integer) {
    return (Value){.type = integer < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER,
                   .via.i64 = integer};
}

TextList value_texts(const Value *array, Arena *arena) {
    size_t count = value_count(array);
    Text *items = count ? arena_new(arena, count * sizeof *items) : NULL;
    for (size_t i = 0; i < count; i++)
        items[i] = value_text(value_at(array, i));
    return (TextList){items, count};
}
