/*
 * A commit only writes to the log. This puts the log on the disk, and repairs the store when that fails.
 *
 * Durable commits are numbered, and a flush covers all that were made before it began.
 */
#pragma once

#include "broker/store/sqlite/helper.h"
#include "broker/store/store.h"

typedef struct Sqlite Sqlite;

typedef struct Flush {
    int64_t committed; /* the number of the last durable commit */
    int64_t covering;  /* the last that the running flush covers */
    int64_t flushed;
    int64_t doubted; /* commits up to this one were in flight when a sync failed */
    Fault cause;     /* of that doubt */
    bool needs_repair;

    int log; /* a descriptor of our own; SQLite holds no lock on this file, so it is safe to close */
    Helper helper;
    Fault outcome; /* of the helper's last run */
} Flush;

/* Also repairs the log, since the last broker may have ended after a failed sync. */
void flush_init(Sqlite *sqlite);
void flush_deinit(Flush *flush);

void sqlite_flush(Store *store, bool in_place);
FlushState sqlite_flush_state(Store *store, int64_t commit, Fault *fault);
int64_t sqlite_last_durable_commit(Store *store);

/* Says that a sync of either file has failed. Nothing is committed until flush_repair() succeeds. */
void flush_doubt(Flush *flush, const Fault *cause);
/* Between transactions. If it cannot, the store has failed. */
void flush_repair(Sqlite *sqlite);
