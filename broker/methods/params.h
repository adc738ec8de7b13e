/*
 * Reads a method's params. Each reader gives an absent value for a key that is missing, nil or wrong, and the
 * first mistake is kept for params_close(). So a handler reads all that it wants, and then checks once.
 */
#pragma once

#include "broker/decide/approval.h"
#include "proto/base/fault.h"
#include "proto/wire/pack.h"

typedef struct Params {
    Value *map;         /* NULL is an empty one */
    const char *prefix; /* of its keys in messages: "" or "options." */
    uint64_t read;      /* a bit for each member */
    Arena *arena;
    Fault *fault;
    uint64_t absent; /* a bit for each start that no key has, as far as is known */
} Params;

/* Also makes each member canonical. False if that cannot be done, or a key is repeated. */
bool params_open(Params *params, Value *array, Arena *arena, Fault *fault);
/* For a member that is a map itself. Close it too. */
Params params_within(Params *params, const char *key, const char *prefix);
/* False if anything was wrong, or a key was never asked for: a typo must not drop a limit. */
bool params_close(Params *params);

void params_refuse(Params *params, const char *key, const char *problem);
/* The keys end with NULL. */
void params_require(Params *params, ...) __attribute__((sentinel));

const Value *params_value(Params *params, const char *key);
/* Any string. */
Text params_text(Params *params, const char *key);
/* 1 to 256 bytes, and no NUL. */
Text params_id(Params *params, const char *key);
/* Up to 4 KiB, and no NUL. */
Text params_note(Params *params, const char *key);
/* A list of ids, or one alone. Its items are NULL if the key is absent. */
TextList params_ids(Params *params, const char *key);
bool params_flag(Params *params, const char *key, bool otherwise);
/* A whole number from `least` to `most`. */
int64_t params_number(Params *params, const char *key, int64_t least, int64_t most, int64_t otherwise);
Amount params_amount(Params *params, const char *key, Amount otherwise);
/* Each gives NO_NUMBER or STATUS_NONE when absent. */
Millis params_time(Params *params, const char *key);
Status params_status(Params *params, const char *key);
