#include "broker/audit/details.h"

#include "proto/wire/limits.h"

#include <assert.h>

/* Quoting JSON as a string at most doubles it, which leaves room for the digest. */
enum {
    KEPT_OF_A_CUT = MAX_AUDIT_JSON_BYTES / 2 - 128
};

static void add(Details *details, const char *key, Value value) {
    assert(details->count < COUNT_OF(details->members));
    details->members[details->count++] = (msgpack_object_kv){value_of_text(text_of(key)), value};
}

void details_add(Details *details, const char *key, const Value *value) {
    if (value)
        add(details, key, *value);
}

void details_add_text(Details *details, const char *key, Text text) {
    if (text.data)
        add(details, key, value_of_text(text));
}

void details_add_number(Details *details, const char *key, int64_t number) {
    if (number != NO_NUMBER)
        add(details, key, value_of_integer(number));
}

void details_add_flag(Details *details, const char *key, bool flag) {
    if (flag)
        add(details, key, (Value){.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = true});
}

void details_add_texts(Details *details, const char *key, TextList list, Arena *arena) {
    if (!list.count)
        return;
    Value *items = arena_new(arena, list.count * sizeof *items);
    for (size_t i = 0; i < list.count; i++)
        items[i] = value_of_text(list.items[i]);
    add(details, key, (Value){.type = MSGPACK_OBJECT_ARRAY, .via.array = {(uint32_t)list.count, items}});
}

Text details_to_json(Details *details, Arena *arena) {
    if (!details->count)
        return TEXT("{}");
    Value map = {.type = MSGPACK_OBJECT_MAP, .via.map = {details->count, details->members}};
    return audit_json(&(Digested){&map}, NULL, arena);
}

static void replace_with_cut(Buffer *json, const Hash *digest, Arena *arena) {
    Text start = text_copy(arena, text_cut(buffer_text(json), KEPT_OF_A_CUT));
    json->size = 0;
    buffer_format(json, "{\"$cut\":{\"digest\":\"%s\",\"start\":", hash_to_hex(digest, arena).data);
    text_to_json(json, start);
    buffer_add_text(json, TEXT("}}"));
}

Text audit_json(Digested *whole, bool *was_cut, Arena *arena) {
    if (!whole->value)
        return NO_TEXT;
    CLEANUP(buffer_deinit) Buffer json = {0};
    bool fits = value_to_json_within(&json, whole->value, MAX_AUDIT_JSON_BYTES);
    if (!fits)
        replace_with_cut(&json, digest_of(whole), arena);
    if (was_cut)
        *was_cut = !fits;
    return text_copy(arena, buffer_text(&json));
}

const Value *audit_value(Text json, Arena *arena) {
    if (!json.data)
        return NULL;
    Value *value = arena_new(arena, sizeof *value);
    if (text_equal(json, TEXT("{}"))) {
        value->type = MSGPACK_OBJECT_MAP;
        return value;
    }
    Fault fault;
    return value_from_json(json, arena, value, &fault) && !value_canonicalize(value) ? value : NULL;
}
