/* A cursor takes nothing but one SELECT, and hands over its rows a few at a time. */
#include "broker/store/postgres/cells.h"
#include "broker/store/postgres/connection.h"

#include <inttypes.h>
#include <limits.h>

#define SQLSTATE_SYNTAX "42601"
#define SQLSTATE_CANCELLED "57014"

/* A query about a whole table is better off without what SETTINGS tells the planner. */
static const char PLAN_FREELY[] = "SET LOCAL enable_seqscan TO DEFAULT;"
                                  "SET LOCAL enable_bitmapscan TO DEFAULT;"
                                  "SET LOCAL enable_hashjoin TO DEFAULT;"
                                  "SET LOCAL enable_mergejoin TO DEFAULT;"
                                  "SET LOCAL cursor_tuple_fraction = 1;"
                                  "SET LOCAL statement_timeout = %" PRId64;

static PGresult *run(Postgres *postgres, const char *sql) {
    if (postgres->connection)
        postgres_sent(postgres, pq.sendQueryParams(postgres->connection, sql, 0, NULL, NULL, NULL, NULL, 0));
    return postgres_finish_queue(postgres);
}

static void visit_columns(const PGresult *result, const Inspection *inspection) {
    int count = pq.nfields(result);
    CLEANUP(memory_release) Text *names = memory_new((size_t)count * sizeof *names);
    for (int i = 0; i < count; i++)
        names[i] = text_of(pq.fname(result, i));
    inspection->on_columns(inspection->context, (TextList){names, (size_t)count});
}

/* Returns whether to fetch more. */
static bool visit_rows(PGresult *result, const Inspection *inspection) {
    int count = pq.nfields(result), rows = pq.ntuples(result);
    CLEANUP(memory_release) Value *cells = memory_new((size_t)count * sizeof *cells);
    for (int row = 0; row < rows; row++) {
        for (int i = 0; i < count; i++)
            cells[i] = postgres_cell(result, row, i);
        if (!inspection->on_row(inspection->context, (Cells){cells, (size_t)count}))
            return false;
    }
    return rows > 0;
}

static void visit(Postgres *postgres, const Inspection *inspection) {
    for (bool first = true, more = true; more; first = false) {
        PGresult *result = run(postgres, "FETCH 256 FROM inspected");
        if (result && first && inspection->on_columns)
            visit_columns(result, inspection);
        more = result && visit_rows(result, inspection);
        pq.clear(result);
    }
}

static void explain_failure(Postgres *postgres, const Inspection *inspection) {
    const char *state = postgres->sqlstate;
    bool cancelled = strcmp(state, SQLSTATE_CANCELLED) == 0;
    if (cancelled) {
        postgres->store.fault.code = FAULT_NONE;
        store_fail_on_timeout(&postgres->store, inspection->timeout);
    }
    if (strcmp(state, SQLSTATE_SYNTAX) == 0) {
        Fault said = postgres->store.fault;
        fault_set(&postgres->store.fault, said.code, "%s (expected one SELECT statement)", said.message);
    }
    /* The classes from 5 on are the server's own troubles. */
    if (cancelled || (*state && *state < '5'))
        store_blame_query(&postgres->store);
}

void postgres_inspect(Store *store, const Inspection *inspection) {
    Postgres *postgres = (Postgres *)store;
    CLEANUP(buffer_deinit) Buffer sql = {0};
    Millis longest = INT_MAX - LONG_PATIENCE_MS, patience = postgres->patience;
    Millis timeout = inspection->timeout && inspection->timeout < longest ? inspection->timeout : longest;
    pq.clear(postgres_finish_queue(postgres));
    buffer_format(&sql, PLAN_FREELY, timeout);
    postgres_run_script(postgres, buffer_string(&sql));

    postgres->patience = timeout + LONG_PATIENCE_MS;
    sql.size = 0;
    buffer_format(&sql, "DECLARE inspected NO SCROLL CURSOR FOR %s", inspection->query);
    pq.clear(run(postgres, buffer_string(&sql)));
    visit(postgres, inspection);
    pq.clear(run(postgres, "CLOSE inspected"));
    postgres->patience = patience;
    if (store_fault(store))
        explain_failure(postgres, inspection);
}
