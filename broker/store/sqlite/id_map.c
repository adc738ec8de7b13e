#include "broker/store/id_map.h"

#include <sqlite3.h>
#include <stdlib.h>

struct IdMap {
    sqlite3 *db;
    sqlite3_stmt *set;
    sqlite3_stmt *get;
    int error;
};

static bool succeeded(IdMap *ids, int result) {
    if (!ids->error && result != SQLITE_ROW && result != SQLITE_DONE)
        ids->error = result;
    return !ids->error;
}

static bool prepare(IdMap *ids, const char *sql, sqlite3_stmt **statement) {
    return succeeded(ids, sqlite3_prepare_v2(ids->db, sql, -1, statement, NULL));
}

IdMap *id_map_new(void) {
    static const char SETUP[] = "PRAGMA journal_mode = OFF; BEGIN;"
                                "CREATE TABLE ids(recorded TEXT PRIMARY KEY, replayed TEXT) WITHOUT ROWID";
    IdMap *ids = memory_new(sizeof *ids);
    if (succeeded(ids, sqlite3_open("", &ids->db)) &&
        succeeded(ids, sqlite3_exec(ids->db, SETUP, NULL, NULL, NULL)) &&
        prepare(ids, "REPLACE INTO ids (recorded, replayed) VALUES (?1, ?2)", &ids->set))
        prepare(ids, "SELECT replayed FROM ids WHERE recorded = ?1", &ids->get);
    return ids;
}

void id_map_free(IdMap *ids) {
    if (!ids)
        return;
    sqlite3_finalize(ids->set);
    sqlite3_finalize(ids->get);
    sqlite3_close(ids->db);
    free(ids);
}

bool id_map_is_sound(const IdMap *ids, Fault *fault) {
    return !ids->error || FAIL(fault, FAULT_STORE_FAILED, "%s", sqlite3_errstr(ids->error));
}

void id_map_set(IdMap *ids, Text recorded, Text replayed) {
    if (ids->error || !recorded.data)
        return;
    sqlite3_bind_text(ids->set, 1, recorded.data, (int)recorded.size, SQLITE_STATIC);
    sqlite3_bind_text(ids->set, 2, replayed.data, (int)replayed.size, SQLITE_STATIC);
    succeeded(ids, sqlite3_step(ids->set));
    sqlite3_reset(ids->set);
}

Text id_map_get(IdMap *ids, Text recorded, Arena *arena) {
    if (ids->error || !recorded.data)
        return NO_TEXT;
    sqlite3_bind_text(ids->get, 1, recorded.data, (int)recorded.size, SQLITE_STATIC);
    int result = sqlite3_step(ids->get);
    bool found = succeeded(ids, result) && result == SQLITE_ROW;
    Text replayed = text_copy(arena, text_of(found ? (const char *)sqlite3_column_text(ids->get, 0) : NULL));
    sqlite3_reset(ids->get);
    return replayed;
}
