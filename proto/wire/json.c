/*
 * jansson reads; writing is done here, because jansson holds no integer above 2^63, prints 0.1 with
 * seventeen digits, and would need a second tree for every audit row.
 */
#include "proto/wire/json.h"

#include <float.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PLAIN_BLOCK = 32
};

Text double_to_text(double number, char room[static NUMBER_TEXT_SIZE]) {
    for (int digits = DBL_DIG;; digits++) {
        int size = snprintf(room, NUMBER_TEXT_SIZE, "%.*g", digits, number);
        if (digits == DBL_DECIMAL_DIG || strtod(room, NULL) == number)
            return (Text){room, (size_t)size};
    }
}

static void write_digits(Buffer *out, uint64_t number) {
    char room[NUMBER_TEXT_SIZE];
    char *first = room + sizeof room;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(out, first, (size_t)(room + sizeof room - first));
}

static void write_escape(Buffer *out, unsigned char c) {
    static const char SHORT[] = {['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    static const char HEX[] = "0123456789abcdef";
    if (SHORT[c])
        buffer_add(out, (char[]){'\\', SHORT[c]}, 2);
    else
        buffer_add(out, (char[]){'\\', 'u', '0', '0', HEX[c >> 4], HEX[c & 0xf]}, 6);
}

static bool needs_escape(unsigned char c) {
    return c < ' ' || c == '"' || c == '\\';
}

/* How many bytes from the start need no escape. Whole blocks are tested with no branch, so they vectorise. */
static size_t plain_run(const unsigned char *bytes, size_t size) {
    size_t run = 0;
    for (; run + PLAIN_BLOCK <= size; run += PLAIN_BLOCK) {
        unsigned char any = 0;
        for (size_t i = 0; i < PLAIN_BLOCK; i++)
            any |= needs_escape(bytes[run + i]);
        if (any)
            break;
    }
    while (run < size && !needs_escape(bytes[run]))
        run++;
    return run;
}

void text_to_json(Buffer *out, Text text) {
    if (!text.data) {
        buffer_add_text(out, TEXT("null"));
        return;
    }
    const unsigned char *at = (const unsigned char *)text.data, *end = at + text.size;
    buffer_add_char(out, '"');
    while (at < end) {
        size_t run = plain_run(at, (size_t)(end - at));
        buffer_add(out, at, run);
        for (at += run; at < end && needs_escape(*at); at++)
            write_escape(out, *at);
    }
    buffer_add_char(out, '"');
}

void texts_to_json(Buffer *out, TextList list) {
    buffer_add_char(out, '[');
    for (size_t i = 0; i < list.count; i++) {
        if (i)
            buffer_add_char(out, ',');
        text_to_json(out, list.items[i]);
    }
    buffer_add_char(out, ']');
}

static void write_value(Buffer *out, const Value *value, size_t end);

static void write_array(Buffer *out, const msgpack_object_array *array, size_t end) {
    buffer_add_char(out, '[');
    for (size_t i = 0; i < array->size && out->size <= end; i++) {
        if (i)
            buffer_add_char(out, ',');
        write_value(out, &array->ptr[i], end);
    }
    buffer_add_char(out, ']');
}

static void write_map(Buffer *out, const msgpack_object_map *map, size_t end) {
    buffer_add_char(out, '{');
    for (size_t i = 0; i < map->size && out->size <= end; i++) {
        if (i)
            buffer_add_char(out, ',');
        write_value(out, &map->ptr[i].key, end);
        buffer_add_char(out, ':');
        write_value(out, &map->ptr[i].val, end);
    }
    buffer_add_char(out, '}');
}

static void write_value(Buffer *out, const Value *value, size_t end) {
    char room[NUMBER_TEXT_SIZE];
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_BOOLEAN:
        buffer_add_text(out, value->via.boolean ? TEXT("true") : TEXT("false"));
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        write_digits(out, value->via.u64);
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        buffer_add_char(out, '-');
        write_digits(out, -value->via.u64);
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        buffer_add_text(out, double_to_text(value->via.f64, room));
        break;
    case MSGPACK_OBJECT_ARRAY:
        write_array(out, &value->via.array, end);
        break;
    case MSGPACK_OBJECT_MAP:
        write_map(out, &value->via.map, end);
        break;
    default:
        text_to_json(out, text_cut(value_text(value), end > out->size ? end - out->size + 4 : 0));
    }
}

void value_to_json(Buffer *out, const Value *value) {
    write_value(out, value, SIZE_MAX / 2);
}

bool value_to_json_within(Buffer *out, const Value *value, size_t limit) {
    size_t end = out->size + limit;
    write_value(out, value, end);
    return out->size <= end;
}

static Value convert(json_t *json, Arena *arena);

static Value convert_array(json_t *json, Arena *arena) {
    msgpack_object_array array = {.size = (uint32_t)json_array_size(json)};
    array.ptr = arena_new(arena, array.size * sizeof *array.ptr);
    for (size_t i = 0; i < array.size; i++)
        array.ptr[i] = convert(json_array_get(json, i), arena);
    return (Value){.type = MSGPACK_OBJECT_ARRAY, .via.array = array};
}

static Value convert_object(json_t *json, Arena *arena) {
    msgpack_object_map map = {.ptr = arena_new(arena, json_object_size(json) * sizeof *map.ptr)};
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at), map.size++) {
        map.ptr[map.size].key = value_of_text(text_copy(arena, text_of(json_object_iter_key(at))));
        map.ptr[map.size].val = convert(json_object_iter_value(at), arena);
    }
    return (Value){.type = MSGPACK_OBJECT_MAP, .via.map = map};
}

static Value convert(json_t *json, Arena *arena) {
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        return convert_object(json, arena);
    case JSON_ARRAY:
        return convert_array(json, arena);
    case JSON_STRING:
        return value_of_text(text_copy(arena, (Text){json_string_value(json), json_string_length(json)}));
    case JSON_INTEGER:
        return value_of_integer(json_integer_value(json));
    case JSON_REAL:
        return (Value){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = json_real_value(json)};
    case JSON_NULL:
        return (Value){.type = MSGPACK_OBJECT_NIL};
    default:
        return (Value){.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = json_is_true(json)};
    }
}

bool value_from_json(Text json, Arena *arena, Value *value, Fault *fault) {
    json_error_t error;
    json_t *parsed =
        json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!parsed)
        return FAIL(fault, FAULT_INVALID_PARAMS, "not valid JSON at byte %d: %s", error.position, error.text);
    *value = convert(parsed, arena);
    json_decref(parsed);
    return true;
}
