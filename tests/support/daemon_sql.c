/* The one place where tests know which store is behind the views. */
#include "tests/support/daemon.h"

#include <sqlite3.h>
#include <stdlib.h>

static int add_row(void *rows, int count, char **columns, char **names) {
    (void)names;
    for (int i = 0; i < count; i++) {
        buffer_add_text(rows, text_of(columns[i]));
        buffer_add_char(rows, i + 1 < count ? '|' : '\n');
    }
    return 0;
}

static const char *rows_of(const Daemon *daemon, const char *query) {
    CLEANUP(buffer_deinit) Buffer rows = {0};
    sqlite3 *database;
    bool done = sqlite3_open_v2(daemon->database, &database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
                sqlite3_busy_timeout(database, PATIENCE_MS) == SQLITE_OK &&
                sqlite3_exec(database, query, add_row, &rows, NULL) == SQLITE_OK;
    require(done, "%s: %s", sqlite3_errmsg(database), query);
    sqlite3_close(database);
    rows.size -= rows.size > 0;
    return text_copy(scratch_arena(), buffer_text(&rows)).data;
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
