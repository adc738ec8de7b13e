/* The one place where tests know which store is behind the views. */
#include "tests/support/daemon.h"

#include "tests/support/database.h"

#include <stdlib.h>

static int add_row(void *rows, int count, char **columns, char **names) {
    (void)names;
    for (int i = 0; i < count; i++) {
        buffer_add_text(rows, text_of(columns[i]));
        buffer_add_char(rows, i + 1 < count ? '|' : '\n');
    }
    return 0;
}

static sqlite3 *open_file(const Daemon *daemon, int flags) {
    sqlite3 *database;
    require(sqlite3_open_v2(daemon->database, &database, flags, NULL) == SQLITE_OK, "%s",
            sqlite3_errmsg(database));
    sqlite3_busy_timeout(database, PATIENCE_MS);
    return database;
}

/* PostgreSQL's views that the query names, copied into SQLite, so that one dialect tests both stores. */
static sqlite3 *open_mirror(const Daemon *daemon, const char *query) {
    const Text missing = TEXT("no such table: ");
    sqlite3 *mirror;
    sqlite3_open(":memory:", &mirror);
    PGconn *connection = database_connect(daemon->store);
    database_say(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    sqlite3_stmt *prepared;
    while (sqlite3_prepare_v2(mirror, query, -1, &prepared, NULL) != SQLITE_OK &&
           text_starts_with(text_of(sqlite3_errmsg(mirror)), missing))
        database_mirror(connection, formatted("%s", sqlite3_errmsg(mirror) + missing.size), mirror);
    sqlite3_finalize(prepared);
    PQfinish(connection);
    return mirror;
}

static const char *rows_from(sqlite3 *database, const char *query) {
    CLEANUP(buffer_deinit) Buffer rows = {0};
    require(sqlite3_exec(database, query, add_row, &rows, NULL) == SQLITE_OK, "%s: %s",
            sqlite3_errmsg(database), query);
    sqlite3_close(database);
    rows.size -= rows.size > 0;
    return text_copy(scratch_arena(), buffer_text(&rows)).data;
}

static const char *rows_of(const Daemon *daemon, const char *query) {
    return rows_from(daemon->store ? open_mirror(daemon, query) : open_file(daemon, SQLITE_OPEN_READONLY),
                     query);
}

void daemon_tamper(const Daemon *daemon, const char *statements) {
    if (daemon->store)
        database_run(daemon->store, statements);
    else
        rows_from(open_file(daemon, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE), statements);
}

const char *daemon_sql(const Daemon *daemon, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const char *query = formatted_list(format, values);
    va_end(values);
    return rows_of(daemon, query);
}

long daemon_sql_integer(const Daemon *daemon, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const char *query = formatted_list(format, values);
    va_end(values);
    const char *rows = rows_of(daemon, query);
    char *end;
    long integer = strtol(rows, &end, 10);
    require(end != rows && !*end, "<%s> is not one integer: %s", rows, query);
    return integer;
}
