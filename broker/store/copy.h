/* Copies a whole store into another, of the same format and of either kind. */
#pragma once

#include "broker/store/store.h"

/* Called at the start of each stage, now and then during it, and at its end with done == total. */
typedef void CopyProgress(const char *stage, const char *table, int64_t done, int64_t total);

/* Outside a transaction, and only from SQLite: writes the store, as of one moment, into an empty file. */
void store_export(Store *store, const char *path);

/* Whether no broker has ever run on it. */
bool store_is_unused(Store *store);

/*
 * Inside a transaction on each. Replaces all that the target holds, then reads it back and compares. Either
 * store may fail, and then the target must not be committed. The progress may be NULL.
 */
void store_copy(Store *source, Store *target, CopyProgress *progress);
