/* A SQLite file as a store. */
#pragma once

#include "broker/store/sqlite/write_queue.h"

#include <sqlite3.h>

typedef struct Sqlite {
    Store store;
    sqlite3 *db;
    bool checkpoint_at_close;
    int log_frames;
    int frames_to_copy; /* written since the last checkpoint */
    sqlite3_stmt *prepared[MAX_STATEMENTS];
    uint64_t bound[MAX_STATEMENTS]; /* a bit for each parameter that is not NULL */
    WriteQueue queue;
} Sqlite;

extern const Driver SQLITE_DRIVER;

/* Whether a result code is a success. If not, the store has failed. */
bool sqlite_succeeded(Sqlite *sqlite, int code);
/* A float becomes an integer: the tables hold none. */
Value sqlite_cell(sqlite3_value *column);

void sqlite_inspect(Store *store, const Inspection *inspection);
