/*
 * The store: batches of reads and writes, each committed whole or not at all. The headers beside this one say
 * what can be read and written, and shared.h what changes when several brokers write.
 *
 * A failure sticks. From then on writes do nothing and reads find nothing, until store_commit() reports it or
 * store_rollback() clears it. So callers check once, at the end, and no half of a batch can be committed.
 */
#pragma once

#include "broker/decide/counter.h"
#include "proto/base/fault.h"

typedef struct Store Store;

typedef enum StoreAccess {
    STORE_READ,
    STORE_WRITE, /* makes or upgrades the tables */
    STORE_FILL,  /* the same, for one long transaction that no worker waits for */
} StoreAccess;

/* NULL and a fault if it is damaged, someone else's, or from a newer version; it is then left untouched. */
Store *store_open_sqlite(const char *path, StoreAccess access, Fault *fault);
/* The same for a postgresql:// URL, which no message repeats. */
Store *store_open_postgres(const char *url, StoreAccess access, Fault *fault);
/* An empty one in a temporary file, which goes when it is closed. */
Store *store_open_scratch(Fault *fault);
/* Takes NULL. */
void store_close(Store *store);
/* For CLEANUP. */
void store_release(Store **store);

const char *store_kind(const Store *store);
/* NULL unless something has failed. */
const Fault *store_fault(const Store *store);

/* Starts a batch, and returns the time by the store's clock. */
Millis store_begin(Store *store);
/* Holds one view of the data until store_rollback(). A read needs no transaction otherwise. */
void store_begin_reading(Store *store);
/* Durable: on the disk, and not only safe from a crash of the broker. After false, it may have committed. */
bool store_commit(Store *store, bool durable, Fault *fault);
void store_rollback(Store *store);
/* Upkeep that no reply should wait for. A writer calls it between transactions. */
void store_checkpoint(Store *store);

typedef struct StoreSize {
    int64_t bytes;
    int64_t wal_bytes;
} StoreSize;

StoreSize store_measure(Store *store);

enum {
    MAX_COLUMNS = 48
};

/* An open query. Declare it CLEANUP(rows_deinit). */
typedef struct Rows {
    Store *store;
    size_t slot;
    Value cells[MAX_COLUMNS];
} Rows;

void rows_deinit(Rows *rows);

/* For a query that is only prefetched. */
static inline void rows_skip(Rows rows) {
    rows_deinit(&rows);
}
