#include "broker/policy/match/identity.h"

#include "proto/wire/json.h"

#include <stdlib.h>

enum {
    LONGEST_NUMBER = 64
};

/* Digit for digit, because an id may be longer than a float holds. False if the text is no plain decimal. */
static bool add_decimal(Buffer *out, Text text) {
    size_t start = text.size && (text.data[0] == '-' || text.data[0] == '+');
    size_t point = start + text_count_digits(text, start), end = point;
    if (point < text.size && text.data[point] == '.')
        end += 1 + text_count_digits(text, point + 1);
    if (point == start || end != text.size)
        return false;
    while (start + 1 < point && text.data[start] == '0')
        start++;
    while (end > point && (text.data[end - 1] == '0' || end == point + 1))
        end--;
    if (text.data[0] == '-' && (end > start + 1 || text.data[start] != '0'))
        buffer_add_char(out, '-');
    buffer_add(out, text.data + start, end - start);
    return true;
}

/* A tool may read "7e0" or "0x7" as 7. */
static bool add_whole_number(Buffer *out, Text text) {
    char copy[LONGEST_NUMBER] = {0}, *end;
    if (!text.size || text.size >= sizeof copy)
        return false;
    double number = strtod(memcpy(copy, text.data, text.size), &end);
    if (end != copy + text.size || !(number > -0x1p53 && number < 0x1p53) ||
        number != (double)(int64_t)number)
        return false;
    buffer_format(out, "%lld", (long long)number);
    return true;
}

static void add_text(Buffer *out, Text text) {
    text = text_trim(text);
    if (add_decimal(out, text) || add_whole_number(out, text))
        return;
    char *room = buffer_reserve(out, text.size);
    for (size_t i = 0; i < text.size; i++)
        room[i] = ascii_lower(text.data[i]);
    out->size += text.size;
}

void value_identity(Buffer *out, const Value *value) {
    if (value_is(value, MSGPACK_OBJECT_STR)) {
        add_text(out, value_text(value));
    } else if (value_is(value, MSGPACK_OBJECT_MAP) || value_is(value, MSGPACK_OBJECT_ARRAY)) {
        for (size_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++) {
            value_identity(out, &value->via.map.ptr[i].key);
            buffer_add_char(out, '\0');
            value_identity(out, &value->via.map.ptr[i].val);
            buffer_add_char(out, '\0');
        }
        for (size_t i = 0; i < value_count(value); i++) {
            value_identity(out, value_at(value, i));
            buffer_add_char(out, '\0');
        }
    } else if (value && value->type != MSGPACK_OBJECT_NIL) {
        value_to_json(out, value);
    }
}

/* `found` holds the first identity, and is room for comparing the others with it. */
static bool agrees(Buffer *found, const Value *value) {
    size_t first = found->size;
    value_identity(found, value);
    if (!first)
        return true;
    size_t size = found->size - first;
    found->size = first;
    return !size || (size == first && memcmp(found->data, found->data + first, size) == 0);
}

static bool agrees_from(Buffer *found, const ArgumentPath *path, size_t step, const Value *value) {
    const PathStep *next = step < path->count ? &path->steps[step] : NULL;
    if (value_is(value, MSGPACK_OBJECT_ARRAY)) {
        if (next && next->position != NO_POSITION)
            return agrees_from(found, path, step + 1, value_at(value, next->position));
        for (size_t i = 0; i < value_count(value); i++)
            if (!agrees_from(found, path, step, value_at(value, i)))
                return false;
        return true;
    }
    if (!next)
        return agrees(found, value);
    for (size_t i = 0; value_is(value, MSGPACK_OBJECT_MAP) && i < value->via.map.size; i++) {
        const msgpack_object_kv *member = &value->via.map.ptr[i];
        if (text_equal_folded(next->key, value_text(&member->key)) &&
            !agrees_from(found, path, step + 1, &member->val))
            return false;
    }
    return true;
}

bool argument_identity(Buffer *out, const ArgumentPath *path, const Value *args) {
    out->size = 0;
    return agrees_from(out, path, 0, args);
}
