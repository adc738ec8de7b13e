/* A SQLite file as a store. */
#pragma once

#include "broker/store/driver.h"

#include <sqlite3.h>

typedef struct Sqlite {
    Store store;
    sqlite3 *db;
    bool checkpoint_at_close;
    sqlite3_stmt *prepared[MAX_STATEMENTS];
} Sqlite;

extern const Driver SQLITE_DRIVER;

/* Whether a result code is a success. If not, the store has failed. */
bool sqlite_succeeded(Sqlite *sqlite, int code);
