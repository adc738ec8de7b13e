#include "broker/methods/params.h"

#include "proto/wire/limits.h"

#include <inttypes.h>
#include <stdarg.h>

/* More than any method has, and as many as Params.read has bits for. */
enum {
    MAX_KEYS = 64
};

static size_t member_count(const Params *params) {
    return params->map ? params->map->via.map.size : 0;
}

static Text key_at(const Params *params, size_t index) {
    return value_text(&params->map->via.map.ptr[index].key);
}

/* Most keys differ in size, and that is quickest to see. They are all strings by now. */
static bool has_key_at(const Params *params, size_t index, Text key) {
    const msgpack_object_str *own = &params->map->via.map.ptr[index].key.via.str;
    return own->size == key.size && text_equal(key_at(params, index), key);
}

static uint64_t bit_of_start(const char *key) {
    return UINT64_C(1) << ((uint8_t)key[0] + 5 * (uint8_t)key[1]) % 64;
}

/* Most keys that are asked for are absent, and this tells so quickly. No method has a key of one letter. */
static void note_starts(Params *params) {
    params->absent = UINT64_MAX;
    for (size_t i = 0; i < member_count(params); i++)
        if (key_at(params, i).size > 1)
            params->absent &= ~bit_of_start(key_at(params, i).data);
}

static void refuse_key(Params *params, Text key, const char *problem) {
    if (!params->fault->code)
        fault_set(params->fault, FAULT_INVALID_PARAMS, "`%s%.*s` %s", params->prefix,
                  TEXT_ARGS(text_cut(key, MAX_ID_BYTES)), problem);
}

void params_refuse(Params *params, const char *key, const char *problem) {
    refuse_key(params, text_of(key), problem);
}

static const char *check_member(Params *params, size_t index) {
    if (index == MAX_KEYS)
        return "is one of too many keys";
    Text key = key_at(params, index);
    for (size_t i = 0; i < index; i++)
        if (has_key_at(params, i, key))
            return "is given twice";
    return value_canonicalize(&params->map->via.map.ptr[index].val);
}

bool params_open(Params *params, Value *array, Arena *arena, Fault *fault) {
    *params = (Params){.prefix = "", .arena = arena, .fault = fault};
    const Value *only = value_at(array, 0);
    if (value_count(array) == 1 && value_is(only, MSGPACK_OBJECT_MAP))
        params->map = array->via.array.ptr;
    /* Lua and PHP cannot tell an empty map from an empty array. */
    else if (value_count(array) > 1 || value_count(only) ||
             (only && !value_is(only, MSGPACK_OBJECT_NIL) && !value_is(only, MSGPACK_OBJECT_ARRAY)))
        return FAIL(fault, FAULT_INVALID_PARAMS, "params must be an array of one map");

    for (size_t i = 0; i < member_count(params) && !fault->code; i++) {
        if (!key_at(params, i).data)
            return FAIL(fault, FAULT_INVALID_PARAMS, "params has a key that is not a string");
        const char *problem = check_member(params, i);
        if (problem)
            refuse_key(params, key_at(params, i), problem);
    }
    note_starts(params);
    return !fault->code;
}

static Value *take(Params *params, const char *key) {
    if (params->absent & bit_of_start(key))
        return NULL;
    Text wanted = text_of(key);
    size_t count = member_count(params) < MAX_KEYS ? member_count(params) : MAX_KEYS;
    for (size_t i = 0; i < count; i++)
        if (has_key_at(params, i, wanted)) {
            Value *value = &params->map->via.map.ptr[i].val;
            params->read |= UINT64_C(1) << i;
            return value->type == MSGPACK_OBJECT_NIL ? NULL : value;
        }
    return NULL;
}

static bool is_empty_array(const Value *value) {
    return value_is(value, MSGPACK_OBJECT_ARRAY) && !value_count(value);
}

Params params_within(Params *params, const char *key, const char *prefix) {
    Value *map = take(params, key);
    if (map && !value_is(map, MSGPACK_OBJECT_MAP) && !is_empty_array(map))
        params_refuse(params, key, "must be a map");
    Params within = {value_is(map, MSGPACK_OBJECT_MAP) ? map : NULL, prefix, 0, params->arena, params->fault};
    note_starts(&within);
    return within;
}

bool params_close(Params *params) {
    for (size_t i = 0; i < member_count(params); i++)
        if (i == MAX_KEYS || !(params->read & UINT64_C(1) << i)) {
            /* A misspelt key is the likelier cause of a missing one. */
            params->fault->code = FAULT_NONE;
            refuse_key(params, key_at(params, i), "is not a known key");
            break;
        }
    return !params->fault->code;
}

void params_require(Params *params, ...) {
    va_list keys;
    va_start(keys, params);
    for (const char *key; (key = va_arg(keys, const char *));)
        if (!take(params, key))
            params_refuse(params, key, "is required");
    va_end(keys);
}

const Value *params_value(Params *params, const char *key) {
    return take(params, key);
}

Text params_text(Params *params, const char *key) {
    const Value *value = take(params, key);
    if (value && !value_is(value, MSGPACK_OBJECT_STR))
        params_refuse(params, key, "must be a string");
    return value_text(value);
}

static bool fits(Text text, size_t least, size_t most) {
    return text.data && text.size >= least && text.size <= most && !memchr(text.data, '\0', text.size);
}

Text params_id(Params *params, const char *key) {
    Text text = params_text(params, key);
    if (!text.data || fits(text, 1, MAX_ID_BYTES))
        return text;
    params_refuse(params, key, "must be 1 to 256 bytes, with no NUL");
    return NO_TEXT;
}

Text params_note(Params *params, const char *key) {
    Text text = params_text(params, key);
    if (!text.data || fits(text, 0, MAX_NOTE_BYTES))
        return text;
    params_refuse(params, key, "must be at most 4 KiB, with no NUL");
    return NO_TEXT;
}

TextList params_ids(Params *params, const char *key) {
    const Value *value = take(params, key);
    if (!value)
        return (TextList){0};
    bool is_list = value_is(value, MSGPACK_OBJECT_ARRAY);
    size_t count = is_list ? value_count(value) : 1;
    Text *items = arena_new(params->arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = value_text(is_list ? value_at(value, i) : value);
        if (!fits(items[i], 1, MAX_ID_BYTES)) {
            params_refuse(params, key, "must be a list of strings of 1 to 256 bytes, with no NUL");
            return (TextList){0};
        }
    }
    return (TextList){items, count};
}

bool params_flag(Params *params, const char *key, bool otherwise) {
    const Value *value = take(params, key);
    if (value && !value_is(value, MSGPACK_OBJECT_BOOLEAN))
        params_refuse(params, key, "must be true or false");
    return value ? value_is_true(value) : otherwise;
}

int64_t params_number(Params *params, const char *key, int64_t least, int64_t most, int64_t otherwise) {
    const Value *value = take(params, key);
    int64_t number = value_integer(value);
    if (value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER) && number >= least && number <= most)
        return number;
    if (value && most == INT64_MAX)
        params_refuse(params, key,
                      text_format(params->arena, "must be a whole number, at least %" PRId64, least).data);
    else if (value)
        params_refuse(
            params, key,
            text_format(params->arena, "must be a whole number from %" PRId64 " to %" PRId64, least, most)
                .data);
    return otherwise;
}

Amount params_amount(Params *params, const char *key, Amount otherwise) {
    const Value *value = take(params, key);
    const char *problem = value ? amount_from_value(value, &otherwise) : NULL;
    if (problem)
        params_refuse(params, key, problem);
    return otherwise;
}

Millis params_time(Params *params, const char *key) {
    Text text = params_text(params, key);
    Millis time = NO_NUMBER;
    if (text.data && !timestamp_from_text(text, &time))
        params_refuse(params, key, "must be a time such as 2026-01-31T09:30:00.000Z");
    return time;
}

Status params_status(Params *params, const char *key) {
    Text name = params_text(params, key);
    if (name.data && !status_named(name))
        params_refuse(params, key,
                      "must be pending, approved, rejected, superseded, active, used, expired or revoked");
    return status_named(name);
}
