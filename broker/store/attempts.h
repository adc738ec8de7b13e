/* The index by which a resend finds its first copy. broker/ledger/attempts.h explains it. */
#pragma once

#include "broker/store/store.h"

typedef struct AttemptBlock {
    int64_t last_event;
    Text entries;
} AttemptBlock;

void store_add_attempt_block(Store *store, Text request_id, AttemptBlock block);
/* Those that end after an event, oldest first. A block is borrowed until the next. */
Rows store_attempt_blocks(Store *store, Text request_id, int64_t after);
bool rows_next_attempt_block(Rows *rows, AttemptBlock *block);
/* Removes some of those that are past their time. True if it found any. */
bool store_forget_attempt_blocks(Store *store, Millis now, int64_t at_most);

typedef struct AttemptRow {
    int64_t event;
    Text attempt; /* may be absent */
    Text request_id;
    bool outlives_pruning; /* the request has later events */
} AttemptRow;

/* The request's events after its last block, oldest first. Only `event` and `attempt` are filled in. */
Rows store_unindexed_attempts(Store *store, Text request_id, int64_t limit);
/* The allows up to that event that have an attempt and are in no block, by request. */
Rows store_attempts_to_prune(Store *store, int64_t through);
bool rows_next_unindexed_attempt(Rows *rows, AttemptRow *row);
bool rows_next_attempt_to_prune(Rows *rows, AttemptRow *row);
