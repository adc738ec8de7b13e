/* Running SQL that callwarden did not write, or that reads a whole table, in bounded memory. */
#pragma once

#include "broker/store/driver.h"

struct Inspection {
    const char *query; /* one SELECT, in the store's own dialect */
    Millis timeout;    /* 0 for none */
    void *context;
    /* Optional. Called once, before any row. */
    void (*on_columns)(void *context, TextList names);
    /* The cells are borrowed, and may be floats and booleans too. Returns whether to go on. */
    bool (*on_row)(void *context, Cells row);
};

/* Inside a transaction. If the query itself is at fault, the store's fault is FAULT_INVALID_PARAMS. */
void store_inspect(Store *store, const Inspection *inspection);

/* For drivers: it was the query that made the store fail. */
void store_blame_query(Store *store);
void store_fail_on_timeout(Store *store, Millis timeout);
#define ONLY_SELECT "only one SELECT statement can be run: the store is read-only to all but the broker"
