#include "broker/ledger/counter_key.h"

#include "broker/policy/match/identity.h"
#include "proto/wire/json.h"

#define HIDDEN_VALUE "(hidden)"

enum {
    /* PostgreSQL cannot index much more. Only ids that are full of escapes come near it. */
    LONGEST_KEY = 2048,
    /* Of an argument's digest, in hex. */
    KEPT_DIGITS = 24,
};

static Text digest_in_hex(Text text, Arena *arena) {
    Value whole = value_of_text(text);
    return hash_to_hex(digest_of(&(Digested){&whole}), arena);
}

/*
 * Under the store's own key, so that whoever sees a counter cannot test guesses at a card number against it.
 */
static Text identity_digest(Ledger *ledger, const Buffer *identity) {
    const DigestKey *key = &ledger->active->digest_key;
    if (!identity->size)
        return NO_TEXT;
    Hash hash;
    crypto_generichash(hash.bytes, HASH_SIZE, (const uint8_t *)identity->data, identity->size, key->bytes,
                       sizeof key->bytes);
    return text_cut(hash_to_hex(&hash, &ledger->arena), KEPT_DIGITS);
}

/* Keyed for the same reason, but in a way that SQL can repeat: see digests.sql in schema/. */
static Text arguments_digest(Ledger *ledger, Digested *args) {
    const DigestKey *key = &ledger->active->digest_key;
    Text plain = hash_to_hex(digest_of(args), &ledger->arena);
    CLEANUP(buffer_deinit) Buffer joined = {0};
    buffer_add(&joined, key->bytes, sizeof key->bytes);
    buffer_add_text(&joined, plain);
    return text_cut(sha256_in_hex(buffer_text(&joined), &ledger->arena), KEPT_DIGITS);
}

static void add_member(Buffer *key, Text field, Text value) {
    buffer_add_char(key, key->size ? ',' : '{');
    text_to_json(key, field);
    buffer_add_char(key, ':');
    text_to_json(key, value);
}

static Text finish_key(Buffer *key, Arena *arena) {
    buffer_add_text(key, key->size ? TEXT("}") : TEXT("{}"));
    if (key->size <= LONGEST_KEY)
        return buffer_text(key);
    return text_format(arena, "{\"digest\":\"%s\"}", digest_in_hex(buffer_text(key), arena).data);
}

static Text field_value(Per per, const Call *call, Text args, Arena *arena) {
    switch (per) {
    case PER_REQUEST:
        return call->request_id;
    case PER_SESSION:
        return call->session_id;
    case PER_USER:
        return call->user_id;
    case PER_AGENT:
        return call->agent_id;
    case PER_TOOL:
        return text_lower(arena, call->tool);
    default:
        return args;
    }
}

static void add_fields(Buffer *key, const Clause *limit, const Call *call, Text args, Arena *arena) {
    key->size = 0;
    for (Per per = 0; per < PER_COUNT; per++)
        if (limit->per & 1U << per)
            add_member(key, text_of(PER_NAMES[per]), field_value(per, call, args, arena));
}

static Text argument_field(const ArgumentPath *path, Arena *arena) {
    return text_format(arena, "args.%.*s", TEXT_ARGS(path->text));
}

Text counter_key(Ledger *ledger, const Clause *limit, const Call *call, Digested *args, Text *unfit) {
    Arena *arena = &ledger->arena;
    Buffer *room = &ledger->room;
    bool has_digest = limit->per & 1U << PER_ARGS && args->value;
    add_fields(room, limit, call, has_digest ? arguments_digest(ledger, args) : NO_TEXT, arena);
    for (const ArgumentPath *path = limit->per_args; path && path < limit->per_args + limit->per_arg_count;
         path++) {
        CLEANUP(buffer_deinit) Buffer identity = {0};
        if (!argument_identity(&identity, path, call->args)) {
            *unfit = text_format(
                arena, "Limit %.*s counts by the argument '%.*s', so a call can have only one value there",
                TEXT_ARGS(limit->name), TEXT_ARGS(path->text));
            return NO_TEXT;
        }
        add_member(room, argument_field(path, arena), identity_digest(ledger, &identity));
    }
    return finish_key(room, arena);
}

Text hidden_counter_key(const Clause *limit, const Call *call, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer key = {0};
    add_fields(&key, limit, call, TEXT(HIDDEN_VALUE), arena);
    for (size_t i = 0; i < limit->per_arg_count; i++)
        add_member(&key, argument_field(&limit->per_args[i], arena), TEXT(HIDDEN_VALUE));
    return text_copy(arena, finish_key(&key, arena));
}

bool limit_is_by_arguments(const Clause *limit) {
    return limit->per_arg_count || limit->per & 1U << PER_ARGS;
}

TextList limit_fields(const Clause *limit, Arena *arena) {
    Text *fields = arena_new(arena, (PER_COUNT + limit->per_arg_count) * sizeof *fields);
    size_t count = 0;
    for (Per per = 0; per < PER_COUNT; per++)
        if (limit->per & 1U << per)
            fields[count++] = text_of(PER_NAMES[per]);
    for (size_t i = 0; i < limit->per_arg_count; i++)
        fields[count++] = argument_field(&limit->per_args[i], arena);
    return (TextList){fields, count};
}

static const Value *find_folded(const Value *map, Text key) {
    for (size_t i = 0; map && i < map->via.map.size; i++)
        if (text_equal_folded(key, value_text(&map->via.map.ptr[i].key)))
            return &map->via.map.ptr[i].val;
    return NULL;
}

static Text value_in_key(Ledger *ledger, Text field, const Value *given) {
    Arena *arena = &ledger->arena;
    CLEANUP(buffer_deinit) Buffer text = {0};
    if (text_starts_with(field, TEXT("args.")) && !text_is(value_text(given), HIDDEN_VALUE)) {
        value_identity(&text, given);
        return identity_digest(ledger, &text);
    }
    if (!value_is_number(given))
        return text_is(field, "tool") ? text_lower(arena, value_text(given)) : value_text(given);
    value_to_json(&text, given);
    return text_copy(arena, buffer_text(&text));
}

bool key_pattern_read(Ledger *ledger, KeyPattern *pattern, const Clause *limit, const Value *given) {
    Arena *arena = &ledger->arena;
    Value listed = {0};
    Fault fault;
    bool is_listed = value_is(given, MSGPACK_OBJECT_STR);
    if (is_listed && value_from_json(value_text(given), arena, &listed, &fault))
        given = &listed;
    if (given && given->type != MSGPACK_OBJECT_MAP)
        return false;
    TextList fields = limit_fields(limit, arena);
    Text *members = arena_new(arena, fields.count * sizeof *members);
    size_t count = 0;
    CLEANUP(buffer_deinit) Buffer key = {0};
    for (size_t i = 0; i < fields.count; i++) {
        const Value *value = find_folded(given, fields.items[i]);
        size_t start = key.size + 1;
        if (!value)
            continue;
        add_member(&key, fields.items[i],
                   is_listed ? value_text(value) : value_in_key(ledger, fields.items[i], value));
        members[count++] = text_copy(arena, (Text){key.data + start, key.size - start});
    }
    *pattern = (KeyPattern){{members, count},
                            count == fields.count ? text_copy(arena, finish_key(&key, arena)) : NO_TEXT};
    return count == (given ? given->via.map.size : 0);
}

/* A quote inside a value is escaped, so a member cannot be mistaken for part of one. */
bool key_pattern_matches(const KeyPattern *pattern, Text key) {
    for (size_t i = 0; i < pattern->members.count; i++)
        if (!memmem(key.data, key.size, pattern->members.items[i].data, pattern->members.items[i].size))
            return false;
    return true;
}
