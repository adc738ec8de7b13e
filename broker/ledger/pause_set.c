#include "broker/ledger/pause_set.h"

#include "broker/policy/match/pattern.h"

#include <assert.h>
#include <stdlib.h>

typedef enum Scope {
    SCOPE_AGENT,
    SCOPE_SESSION,
    SCOPE_REQUEST,
    SCOPE_TOOL,
    SCOPE_ALL,
} Scope;

static_assert(SCOPE_ALL + 1 == PAUSE_SCOPES, "each scope has its place");

static Scope scope_of(const Pause *pause) {
    static const char *const NAMES[] = {"agent_id", "session_id", "request_id", "tool"};
    Scope scope = 0;
    while (scope < SCOPE_ALL && !text_is(pause->scope, NAMES[scope]))
        scope++;
    return scope;
}

static CacheKey key_of(Scope scope, Text name, Arena *arena) {
    return (CacheKey){CACHED_PAUSES, scope, text_lower(arena, name)};
}

Pauses *pauses_new(void) {
    Pauses *pauses = memory_new(sizeof *pauses);
    cache_init(&pauses->memory);
    return pauses;
}

void pauses_free(Pauses *pauses) {
    if (!pauses)
        return;
    buffer_deinit(&pauses->list);
    cache_deinit(&pauses->memory);
    free(pauses);
}

const Pause *pauses_find(const Pauses *pauses, Text scope, Text pattern) {
    for (size_t i = 0; i < pauses->count; i++)
        if (text_equal(pauses->items[i].pattern, pattern) && text_equal(pauses->items[i].scope, scope))
            return &pauses->items[i];
    return NULL;
}

static size_t *count_of_name(Pauses *pauses, const Pause *pause, Arena *arena) {
    bool is_new;
    return cache_get(&pauses->memory, key_of(scope_of(pause), pause->pattern, arena), sizeof(size_t),
                     &is_new);
}

void pauses_add(Pauses *pauses, const Pause *pause, Arena *arena) {
    Cache *memory = &pauses->memory;
    Pause copy = {cache_copy(memory, pause->scope), cache_copy(memory, pause->pattern), pause->since,
                  cache_copy(memory, pause->by), cache_copy(memory, pause->note)};
    pauses->list.size = pauses->count++ * sizeof copy;
    buffer_add(&pauses->list, &copy, sizeof copy);
    pauses->items = (Pause *)pauses->list.data;

    Scope scope = scope_of(pause);
    if (pattern_is_literal(pause->pattern)) {
        ++*count_of_name(pauses, pause, arena);
        pauses->scopes[scope].names++;
        return;
    }
    size_t number = pauses->scopes[scope].index.entry_count;
    pauses->scopes[scope].patterns =
        cache_extend(memory, pauses->scopes[scope].patterns, number, sizeof(Text));
    pauses->scopes[scope].patterns[number] = copy.pattern;
    pattern_index_add(&pauses->scopes[scope].index, number, copy.pattern, &memory->arena);
}

void pauses_remove(Pauses *pauses, const Pause *pause, Arena *arena) {
    Scope scope = scope_of(pause);
    if (pattern_is_literal(pause->pattern)) {
        --*count_of_name(pauses, pause, arena);
        pauses->scopes[scope].names--;
    }
    for (size_t i = 0; i < pauses->scopes[scope].index.entry_count; i++)
        if (pauses->scopes[scope].patterns[i].data == pause->pattern.data)
            pauses->scopes[scope].patterns[i] = NO_TEXT;
    size_t at = (size_t)(pause - pauses->items);
    memmove(pauses->items + at, pause + 1, (--pauses->count - at) * sizeof *pause);
    pauses->removed++;
}

static bool stop_name(const Pauses *pauses, Scope scope, Text name, Arena *arena) {
    if (!name.data)
        return false;
    const size_t *count =
        pauses->scopes[scope].names ? cache_find(&pauses->memory, key_of(scope, name, arena)) : NULL;
    if (count && *count)
        return true;
    Selection near = pattern_index_select(&pauses->scopes[scope].index, name, arena);
    for (size_t i = 0; i < near.count; i++) {
        Text pattern = pauses->scopes[scope].patterns[near.entries[i]];
        if (pattern.data && pattern_restricts(pattern, name))
            return true;
    }
    return false;
}

bool pauses_stop(const Pauses *pauses, const Call *call, Arena *arena) {
    if (!pauses->count)
        return false;
    return pauses->scopes[SCOPE_ALL].names || stop_name(pauses, SCOPE_AGENT, call->agent_id, arena) ||
           stop_name(pauses, SCOPE_SESSION, call->session_id, arena) ||
           stop_name(pauses, SCOPE_REQUEST, call->request_id, arena) ||
           (!call->is_model && (stop_name(pauses, SCOPE_TOOL, call->tool, arena) ||
                                stop_name(pauses, SCOPE_TOOL, call->alias, arena)));
}
