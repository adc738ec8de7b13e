/* A SQLite file as a store. */
#pragma once

#include "broker/store/driver.h"
#include "broker/store/sqlite/checkpoint.h"
#include "broker/store/sqlite/files.h"
#include "broker/store/sqlite/flush.h"
#include "broker/store/sqlite/log_index.h"
#include "broker/store/sqlite/scrub.h"
#include "broker/store/sqlite/space.h"

#include <sqlite3.h>

enum {
    /*
     * How long to wait for a lock. A writer can be blocked only by a program that should not be writing. A
     * reader can also be blocked by recovery after a crash.
     */
    WRITER_PATIENCE_MS = 250,
    READER_PATIENCE_MS = 5000,
};

typedef struct Sqlite {
    Store store;
    sqlite3 *db;
    bool checkpoint_at_close;
    sqlite3_stmt *prepared[MAX_STATEMENTS];
    uint64_t bound[MAX_STATEMENTS]; /* a bit for each parameter that is not NULL */

    /* The rest is only for the writer of a real file. */
    sqlite3_file *file, *log;
    Files files;
    int bell; /* rung by the helpers */
    Flush flush;
    Checkpoint checkpoint;
    Space space;
    Scrub scrub;
    LogLength log_seen; /* as our own commits and checkpoints have left it */
    bool is_log_full;
    bool is_failing; /* from a failure until the next durable commit */
} Sqlite;

extern const Driver SQLITE_DRIVER;

/* Whether a result code is a success. If not, the store has failed. */
bool sqlite_succeeded(Sqlite *sqlite, int code);
/* SQLITE_FCNTL_FILE_POINTER gives the database, and SQLITE_FCNTL_JOURNAL_POINTER its log. */
sqlite3_file *sqlite_file(sqlite3 *db, int which);
/* A float becomes an integer: the tables hold none. */
Value sqlite_cell(sqlite3_value *column);

void sqlite_inspect(Store *store, const Inspection *inspection);
