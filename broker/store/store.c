#include "broker/store/sql.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void store_fail(Store *store, const char *format, ...) {
    if (store->fault.code)
        return;
    char cause[sizeof store->fault.message];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    fault_set(&store->fault, FAULT_STORE_FAILED, "%s", cause);
}

void store_fail_as_newer(Store *store, int64_t format, int64_t newest_known) {
    store_fail(store,
               "the store has format %" PRId64 ", from a newer callwarden than this one, which reads up to"
               " format %" PRId64 "; upgrade callwarden",
               format, newest_known);
}

void store_fail_as_older(Store *store) {
    store_fail(store, "the store is empty or has an older format; start `callwarden serve` on it once");
}

void store_release(Store **store) {
    store_close(*store);
}

void store_close(Store *store) {
    if (store)
        store->driver->close(store);
}

const char *store_kind(const Store *store) {
    return store->driver->kind;
}

const Fault *store_fault(const Store *store) {
    return store->fault.code ? &store->fault : NULL;
}

Millis store_begin(Store *store) {
    return store_fault(store) ? 0 : store->driver->begin(store);
}

void store_begin_reading(Store *store) {
    if (!store_fault(store))
        store->driver->begin_reading(store);
}

bool store_commit(Store *store, bool durable, Fault *fault) {
    if (!store_fault(store))
        store->driver->commit(store, durable);
    if (!store_fault(store))
        return true;
    /* Rolling back tells the driver whether the batch was only stale. */
    store->driver->rollback(store);
    *fault = store->fault;
    store->fault.code = FAULT_NONE;
    return false;
}

void store_rollback(Store *store) {
    store->driver->rollback(store);
    store->fault.code = FAULT_NONE;
}

int store_news_fd(Store *store) {
    return store->driver->news_fd(store);
}

void store_take_news(Store *store) {
    store->driver->take_news(store);
}

int64_t store_last_durable_commit(Store *store) {
    return store->driver->flush ? store->driver->last_durable_commit(store) : 0;
}

void store_flush(Store *store, bool in_place) {
    if (store->driver->flush)
        store->driver->flush(store, in_place);
}

FlushState store_flush_state(Store *store, int64_t commit, Fault *fault) {
    return store->driver->flush ? store->driver->flush_state(store, commit, fault) : FLUSH_DONE;
}

const Fault *store_checkpoint(Store *store) {
    return store->driver->checkpoint ? store->driver->checkpoint(store) : NULL;
}

bool store_probe(Store *store) {
    return !store_fault(store) && store->driver->probe && store->driver->probe(store);
}

void store_start_scrub(Store *store) {
    if (store->driver->scrub && !store_fault(store))
        store->driver->scrub(store, true);
}

ScrubState store_scrub(Store *store) {
    return store->driver->scrub && !store_fault(store) ? store->driver->scrub(store, false)
                                                       : SCRUB_NOT_POSSIBLE;
}

StoreSize store_measure(Store *store) {
    return store_fault(store) ? (StoreSize){0} : store->driver->measure(store);
}

Statement store_statement(Store *store, const char *sql) {
    size_t slot = (uintptr_t)sql / sizeof(void *) % MAX_STATEMENTS;
    for (size_t tried = 1; store->statements[slot] && store->statements[slot] != sql; tried++) {
        assert(tried < MAX_STATEMENTS && "the program has more statements than MAX_STATEMENTS");
        slot = (slot + 1) % MAX_STATEMENTS;
    }
    store->statements[slot] = sql;
    return (Statement){sql, slot};
}

static Statement rows_statement(const Rows *rows) {
    return (Statement){rows->store->statements[rows->slot], rows->slot};
}

void sql_write(Store *store, const char *sql, Cells params) {
    if (!store_fault(store))
        store->driver->write(store, store_statement(store, sql), params);
}

Rows sql_query(Store *store, const char *sql, Cells params) {
    Statement statement = store_statement(store, sql);
    if (!store_fault(store))
        store->driver->query(store, statement, params);
    return (Rows){.store = store, .slot = statement.slot};
}

bool rows_next(Rows *rows, size_t columns) {
    assert(columns <= COUNT_OF(rows->cells));
    Store *store = rows->store;
    return !store_fault(store) && store->driver->next_row(store, rows_statement(rows), rows->cells, columns);
}

void rows_deinit(Rows *rows) {
    rows->store->driver->end_rows(rows->store, rows_statement(rows));
}

int64_t sql_number(Store *store, const char *sql, Cells params) {
    CLEANUP(rows_deinit) Rows rows = sql_query(store, sql, params);
    return rows_next(&rows, 1) ? cell_number(&rows.cells[0]) : NO_NUMBER;
}
