#include "tests/support/values.h"

#include "tests/support/suite.h"

#include <stdlib.h>

Value *json_parsed(const char *json) {
    Value *value = arena_new(scratch_arena(), sizeof *value);
    Fault fault;
    require(value_from_json(text_of(json), scratch_arena(), value, &fault), "%s: %s", fault.message, json);
    return value;
}

Value *json_value_list(const char *format, va_list values) {
    char *json = formatted_list(format, values);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json_parsed(json);
}

Value *json_value(const char *format, ...) {
    va_list values;
    va_start(values, format);
    Value *value = json_value_list(format, values);
    va_end(values);
    return value;
}

const char *json_text(const Value *value) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    value_to_json(&json, value);
    return text_copy(scratch_arena(), buffer_text(&json)).data;
}

const Value *member(const Value *value, const char *path) {
    while (value && *path) {
        Text step = {path, strcspn(path, ".")};
        bool indexed = value_is(value, MSGPACK_OBJECT_ARRAY);
        value = indexed ? value_at(value, strtoul(path, NULL, 10)) : value_find(value, step);
        path += step.size + (path[step.size] == '.');
    }
    return value_is(value, MSGPACK_OBJECT_NIL) ? NULL : value;
}

const char *string_at(const Value *value, const char *path) {
    Text text = value_text(member(value, path));
    require(text.data, "no string at \"%s\" in %s", path, json_text(value));
    return text_copy(scratch_arena(), text).data;
}

long integer_at(const Value *value, const char *path) {
    const Value *found = member(value, path);
    require(value_is(found, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
                value_is(found, MSGPACK_OBJECT_NEGATIVE_INTEGER),
            "no integer at \"%s\" in %s", path, json_text(value));
    return (long)value_integer(found);
}

static bool map_is_like(const Value *value, const msgpack_object_map *pattern) {
    for (size_t i = 0; i < pattern->size; i++)
        if (!value_is_like(value_find(value, value_text(&pattern->ptr[i].key)), &pattern->ptr[i].val))
            return false;
    return value_is(value, MSGPACK_OBJECT_MAP);
}

static bool array_is_like(const Value *value, const Value *pattern) {
    for (size_t i = 0; i < value_count(pattern); i++)
        if (!value_is_like(value_at(value, i), value_at(pattern, i)))
            return false;
    return value_is(value, MSGPACK_OBJECT_ARRAY) && value_count(value) == value_count(pattern);
}

bool value_is_like(const Value *value, const Value *pattern) {
    switch (pattern->type) {
    case MSGPACK_OBJECT_NIL:
        return !value || value->type == MSGPACK_OBJECT_NIL;
    case MSGPACK_OBJECT_MAP:
        return map_is_like(value, &pattern->via.map);
    case MSGPACK_OBJECT_ARRAY:
        return array_is_like(value, pattern);
    default:
        return value_equal(value, pattern);
    }
}

const Value *assert_like_at(const Value *value, const Value *pattern, const char *file, int line) {
    if (!value_is_like(value, pattern))
        fail_at(file, line, "expected %.1000s\n     got %s", json_text(pattern), json_text(value));
    return value;
}
