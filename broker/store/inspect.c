#include "broker/store/inspect.h"

void store_inspect(Store *store, const Inspection *inspection) {
    if (!store_fault(store))
        store->driver->inspect(store, inspection);
}

void store_blame_query(Store *store) {
    store->fault.code = FAULT_INVALID_PARAMS;
}

void store_fail_on_timeout(Store *store, Millis timeout) {
    char room[TIME_TEXT_SIZE];
    Text span = duration_to_text(timeout, room);
    store_fail(store, "the query was stopped after %.*s of work; --timeout gives it longer", TEXT_ARGS(span));
}
