/* A read-only connection could still ATTACH, or write a file with VACUUM INTO. The authorizer stops those. */
#include "broker/store/inspect.h"

#include "broker/store/sqlite/connection.h"
#include "proto/wire/limits.h"

enum {
    STEPS_BETWEEN_CLOCK_READINGS = 10000
};

static int authorize(void *refused, int action, const char *first, const char *second, const char *database,
                     const char *view) {
    (void)first, (void)second, (void)database, (void)view;
    if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
        action == SQLITE_RECURSIVE)
        return SQLITE_OK;
    *(bool *)refused = true;
    return SQLITE_DENY;
}

/* Processor time, so that a person who reads the rows slowly does not use it up. */
static int is_overdue(void *deadline) {
    return clock_millis(CLOCK_PROCESS_CPUTIME_ID) > *(Millis *)deadline;
}

static void refuse(Sqlite *sqlite, const char *cause) {
    store_fail(&sqlite->store, "%s", cause);
    store_blame_query(&sqlite->store);
}

static void report(Sqlite *sqlite, int code, const Inspection *inspection) {
    if (code == SQLITE_INTERRUPT)
        store_fail_on_timeout(&sqlite->store, inspection->timeout);
    sqlite_succeeded(sqlite, code);
    if (code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH || code == SQLITE_INTERRUPT)
        store_blame_query(&sqlite->store);
}

static bool holds_statement(Sqlite *sqlite, const char *sql) {
    sqlite3_stmt *prepared = NULL;
    bool holds = sqlite3_prepare_v2(sqlite->db, sql, -1, &prepared, NULL) != SQLITE_OK || prepared;
    sqlite3_finalize(prepared);
    return holds;
}

static sqlite3_stmt *prepare(Sqlite *sqlite, const Inspection *inspection, const bool *refused) {
    sqlite3_stmt *prepared = NULL;
    const char *rest;
    int code = sqlite3_prepare_v2(sqlite->db, inspection->query, -1, &prepared, &rest);
    if (code != SQLITE_OK && !*refused && !strstr(sqlite3_errmsg(sqlite->db), "cannot modify"))
        report(sqlite, code, inspection);
    else if (!prepared || !sqlite3_stmt_readonly(prepared) || holds_statement(sqlite, rest))
        refuse(sqlite, ONLY_SELECT);
    else if (sqlite3_bind_parameter_count(prepared))
        refuse(sqlite, "the query has a parameter, and nothing gives it a value");
    return prepared;
}

static void visit(Sqlite *sqlite, sqlite3_stmt *prepared, const Inspection *inspection) {
    int count = sqlite3_column_count(prepared), code;
    CLEANUP(memory_release) Text *names = memory_new((size_t)count * sizeof *names);
    CLEANUP(memory_release) Value *cells = memory_new((size_t)count * sizeof *cells);
    for (int i = 0; i < count; i++)
        names[i] = text_of(sqlite3_column_name(prepared, i));
    if (inspection->on_columns)
        inspection->on_columns(inspection->context, (TextList){names, (size_t)count});
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            cells[i] = sqlite3_column_type(prepared, i) == SQLITE_FLOAT
                           ? (Value){MSGPACK_OBJECT_FLOAT64, {.f64 = sqlite3_column_double(prepared, i)}}
                           : sqlite_cell(sqlite3_column_value(prepared, i));
        if (!inspection->on_row(inspection->context, (Cells){cells, (size_t)count}))
            break;
    }
    report(sqlite, code, inspection);
}

void sqlite_inspect(Store *store, const Inspection *inspection) {
    Sqlite *sqlite = (Sqlite *)store;
    bool refused = false;
    Millis deadline = clock_millis(CLOCK_PROCESS_CPUTIME_ID) + inspection->timeout;
    /* The first use of these declares a table, which the authorizer would refuse. */
    holds_statement(sqlite, "SELECT 1 FROM json_each('[]'), json_tree('[]')");
    /* The clock is not read during a function, so what one can be given is bounded too. */
    sqlite3_limit(sqlite->db, SQLITE_LIMIT_LENGTH, MAX_REPLY_BYTES);
    sqlite3_set_authorizer(sqlite->db, authorize, &refused);
    if (inspection->timeout)
        sqlite3_progress_handler(sqlite->db, STEPS_BETWEEN_CLOCK_READINGS, is_overdue, &deadline);

    sqlite3_stmt *prepared = prepare(sqlite, inspection, &refused);
    if (!store_fault(store))
        visit(sqlite, prepared, inspection);
    sqlite3_finalize(prepared);
    sqlite3_progress_handler(sqlite->db, 0, NULL, NULL);
    sqlite3_set_authorizer(sqlite->db, NULL, NULL);
}
