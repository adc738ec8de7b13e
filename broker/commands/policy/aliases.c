#include "broker/commands/policy/aliases.h"

#include <sqlite3.h>
#include <stdlib.h>

struct Aliases {
    sqlite3 *db;
    sqlite3_stmt *set;
    sqlite3_stmt *get;
    int error;
};

static bool succeeded(Aliases *aliases, int result) {
    if (!aliases->error && result != SQLITE_ROW && result != SQLITE_DONE)
        aliases->error = result;
    return !aliases->error;
}

static bool prepare(Aliases *aliases, const char *sql, sqlite3_stmt **statement) {
    return succeeded(aliases, sqlite3_prepare_v2(aliases->db, sql, -1, statement, NULL));
}

Aliases *aliases_new(void) {
    static const char SETUP[] =
        "PRAGMA journal_mode = OFF; BEGIN;"
        "CREATE TABLE aliases(recorded TEXT PRIMARY KEY, replayed TEXT) WITHOUT ROWID";
    Aliases *aliases = memory_new(sizeof *aliases);
    if (succeeded(aliases, sqlite3_open("", &aliases->db)) &&
        succeeded(aliases, sqlite3_exec(aliases->db, SETUP, NULL, NULL, NULL)) &&
        prepare(aliases, "REPLACE INTO aliases (recorded, replayed) VALUES (?1, ?2)", &aliases->set))
        prepare(aliases, "SELECT replayed FROM aliases WHERE recorded = ?1", &aliases->get);
    return aliases;
}

void aliases_free(Aliases *aliases) {
    if (!aliases)
        return;
    sqlite3_finalize(aliases->set);
    sqlite3_finalize(aliases->get);
    sqlite3_close(aliases->db);
    free(aliases);
}

bool aliases_are_sound(const Aliases *aliases, Fault *fault) {
    return !aliases->error || FAIL(fault, FAULT_STORE_FAILED, "%s", sqlite3_errstr(aliases->error));
}

void aliases_set(Aliases *aliases, Text recorded, Text replayed) {
    if (aliases->error || !recorded.data)
        return;
    sqlite3_bind_text(aliases->set, 1, recorded.data, (int)recorded.size, SQLITE_STATIC);
    sqlite3_bind_text(aliases->set, 2, replayed.data, (int)replayed.size, SQLITE_STATIC);
    succeeded(aliases, sqlite3_step(aliases->set));
    sqlite3_reset(aliases->set);
}

Text aliases_get(Aliases *aliases, Text recorded, Arena *arena) {
    if (aliases->error || !recorded.data)
        return NO_TEXT;
    sqlite3_bind_text(aliases->get, 1, recorded.data, (int)recorded.size, SQLITE_STATIC);
    int result = sqlite3_step(aliases->get);
    bool found = succeeded(aliases, result) && result == SQLITE_ROW;
    Text replayed =
        text_copy(arena, text_of(found ? (const char *)sqlite3_column_text(aliases->get, 0) : NULL));
    sqlite3_reset(aliases->get);
    return replayed;
}
