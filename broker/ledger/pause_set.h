/* The pauses in force, kept so that a call need not be compared with each. */
#pragma once

#include "broker/ledger/cache.h"
#include "broker/policy/call.h"
#include "broker/policy/match/pattern_index.h"
#include "broker/store/control.h"
#include "proto/base/buffer.h"

enum {
    PAUSE_SCOPES = 5
};

typedef struct Pauses {
    Buffer list;
    Pause *items; /* in that, oldest first */
    size_t count;
    size_t removed;

    Cache memory; /* of all else. Its entries count the pauses with no `*`, by scope and lowercase name */
    struct {
        size_t names;
        Text *patterns; /* those with a `*`, by their number in the index; absent once removed */
        PatternIndex index;
    } scopes[PAUSE_SCOPES];
} Pauses;

Pauses *pauses_new(void);
/* Takes NULL. */
void pauses_free(Pauses *pauses);

/* NULL if there is none with just that scope and pattern. */
const Pause *pauses_find(const Pauses *pauses, Text scope, Text pattern);
/* It is copied. The arena, here and below, is only to work in. */
void pauses_add(Pauses *pauses, const Pause *pause, Arena *arena);
/* Takes one that was found. */
void pauses_remove(Pauses *pauses, const Pause *pause, Arena *arena);

bool pauses_stop(const Pauses *pauses, const Call *call, Arena *arena);
