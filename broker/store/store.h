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
/*
 * A durable commit is meant for the disk, and not only to be safe from a crash of the broker. It may still
 * need store_flush() to get there. After false, it may have committed.
 */
bool store_commit(Store *store, bool durable, Fault *fault);
void store_rollback(Store *store);

typedef enum FlushState {
    FLUSH_DONE,
    FLUSH_PENDING,
    FLUSH_FAILED, /* the commit may or may not last */
} FlushState;

/* A number for store_flush_state(). */
int64_t store_last_durable_commit(Store *store);
/* Flushes the durable commits. If not in place, it does nothing while another flush is running. */
void store_flush(Store *store, bool in_place);
/* Of that commit and all before it. */
FlushState store_flush_state(Store *store, int64_t commit, Fault *fault);

/* Upkeep that no reply should wait for, between transactions. NULL unless it is failing. */
const Fault *store_checkpoint(Store *store);
/* For a health check: if the last write failed, this adds one that changes nothing, and is true. */
bool store_probe(Store *store);

/*
 * A descriptor that becomes readable when work in the background has ended, or another broker may have
 * written something that is waited for. The latter is only a hint, and some are lost. store_take_news() makes
 * it quiet.
 */
int store_news_fd(Store *store);
void store_take_news(Store *store);

typedef enum ScrubState {
    SCRUB_DONE,
    SCRUB_UNDER_WAY,
    SCRUB_WAITS_FOR_READER,
    SCRUB_NOT_POSSIBLE, /* the files are not the broker's to clean */
} ScrubState;

/* Starts to clear the store's files of all that has been overwritten so far, even across a restart. */
void store_start_scrub(Store *store);
/* One short step of that, if any is due. */
ScrubState store_scrub(Store *store);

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
