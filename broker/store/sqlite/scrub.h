/* Removes from the store's files every copy of what has been deleted or overwritten. */
#pragma once

#include "broker/store/store.h"

typedef struct Sqlite Sqlite;

typedef enum ScrubPhase {
    SCRUB_UNKNOWN, /* the store must be asked whether one is due */
    SCRUB_FILLING,
    SCRUB_FREEING,
    SCRUB_PAGES,
    SCRUB_ENDING,
    SCRUB_IDLE,
} ScrubPhase;

typedef struct Scrub {
    ScrubPhase phase;
    int64_t pages_done;
    bool wants_file_step;
    bool is_held_by_reader;
} Scrub;

ScrubState sqlite_scrub(Store *store, bool start);
/* The steps that cannot be taken in a transaction. */
void scrub_between_transactions(Sqlite *sqlite);
