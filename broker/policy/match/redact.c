/* Masks secrets, copying only the maps and lists that lead to one. */
#include "broker/policy/index.h"
#include "broker/policy/match/pattern.h"

enum {
    SHORT_KEY = 64
};

/*
 * A key that there is no work left to judge is taken for a secret's. Long keys have a share of their own, or
 * a model could pad a call with them until the arguments that matter were hidden from its approver.
 */
typedef struct Redaction {
    TextList patterns;
    Work short_keys, long_keys;
    Arena *arena;
} Redaction;

static const Value MASKED = {.type = MSGPACK_OBJECT_STR, .via.str = {sizeof MASK - 1, MASK}};

static const Value *redact(Redaction *redaction, const Value *value);

static void *copy_of(const void *memory, size_t size, Arena *arena) {
    return memcpy(arena_new(arena, size), memory, size);
}

static const Value *redact_list(Redaction *redaction, const Value *list) {
    const msgpack_object_array *items = &list->via.array;
    Value *copy = NULL;
    for (size_t i = 0; i < items->size; i++) {
        const Value *item = redact(redaction, &items->ptr[i]);
        if (item == &items->ptr[i])
            continue;
        if (!copy) {
            copy = copy_of(list, sizeof *list, redaction->arena);
            copy->via.array.ptr = copy_of(items->ptr, items->size * sizeof *items->ptr, redaction->arena);
        }
        copy->via.array.ptr[i] = *item;
    }
    return copy ? copy : list;
}

static bool is_secret(Redaction *redaction, const Value *key) {
    Work *work = value_text(key).size <= SHORT_KEY ? &redaction->short_keys : &redaction->long_keys;
    return patterns_match(redaction->patterns, value_text(key), SIDE_RESTRICTS, work) != TRUTH_NO;
}

static const Value *redact_map(Redaction *redaction, const Value *map) {
    const msgpack_object_map *members = &map->via.map;
    Value *copy = NULL;
    for (size_t i = 0; i < members->size; i++) {
        const msgpack_object_kv *member = &members->ptr[i];
        const Value *value = is_secret(redaction, &member->key) ? &MASKED : redact(redaction, &member->val);
        if (value == &member->val)
            continue;
        if (!copy) {
            copy = copy_of(map, sizeof *map, redaction->arena);
            copy->via.map.ptr = copy_of(members->ptr, members->size * sizeof *member, redaction->arena);
        }
        copy->via.map.ptr[i].val = *value;
    }
    return copy ? copy : map;
}

static const Value *redact(Redaction *redaction, const Value *value) {
    if (value->type == MSGPACK_OBJECT_MAP)
        return redact_map(redaction, value);
    return value->type == MSGPACK_OBJECT_ARRAY ? redact_list(redaction, value) : value;
}

const Value *policy_redact(const Policy *policy, const Value *value, Arena *arena) {
    Redaction redaction = {policy->index->redact, {WORK_ON_SHORT_KEYS}, {WORK_ON_LONG_KEYS}, arena};
    return value && redaction.patterns.count ? redact(&redaction, value) : value;
}
