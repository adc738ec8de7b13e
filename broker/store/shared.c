#include "broker/store/shared.h"

#include "broker/store/sql.h"

bool store_is_shared(const Store *store) {
    return store->driver->sharing;
}

void store_begin_prefetch(Store *store) {
    store->is_prefetching = store_is_shared(store);
}

bool store_end_prefetch(Store *store) {
    bool was_prefetching = store->is_prefetching;
    store->is_prefetching = false;
    return was_prefetching && !store_fault(store) && store->driver->sharing->fetch(store);
}

void sql_stage(Store *store, const char *columns, Cells row) {
    if (!store_fault(store))
        store->driver->sharing->stage(store, columns, row);
}

void sql_insert(Store *store, const char *sql, Cells row) {
    if (store_is_shared(store))
        sql_stage(store, sql + strlen("INSERT INTO "), row);
    else
        sql_write(store, sql, row);
}

void store_depend_on_request(Store *store, Text request_id) {
    if (store_is_shared(store) && request_id.data)
        sql_stage(store, "reads (request_id)", CELLS(text_cell(request_id)));
}

void store_depend_on_session(Store *store, Text session_id) {
    if (store_is_shared(store) && session_id.data)
        sql_stage(store, "reads (session_id)", CELLS(text_cell(session_id)));
}

void store_lock(Store *store) {
    if (store_is_shared(store))
        sql_write(store, "LOCK TABLE head IN EXCLUSIVE MODE", NO_CELLS);
}

bool store_claim_maintenance(Store *store) {
    return !store_is_shared(store) ||
           sql_number(store, "SELECT pg_try_advisory_xact_lock(turn_class(), -1)::int", NO_CELLS) == 1;
}

int64_t store_next_event_id(const Store *store, int64_t last) {
    return (last > store->provisional_after ? last : store->provisional_after) + 1;
}

int64_t store_final_id(const Store *store, int64_t id) {
    return id >= FIRST_PROVISIONAL_ID ? id + store->shift : id;
}

Changes store_changes(const Store *store) {
    return store->changes;
}

Link store_known_head(const Store *store) {
    return store->head;
}

int64_t store_flush_log(Store *store) {
    return store_fault(store) ? 0 : store->driver->sharing->flush(store);
}
