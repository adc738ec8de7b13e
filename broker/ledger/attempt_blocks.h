/*
 * The blocks of attempts that resends have lately searched. A long request's come to megabytes, which is too
 * much for the ledger's cache, and too much to read again for each of the resends that follow a restart.
 */
#pragma once

#include "broker/store/attempts.h"

typedef struct RequestBlocks {
    struct RequestBlocks *next;
    Arena arena;
    Text request_id;
    Buffer items; /* of AttemptBlock, oldest first */
} RequestBlocks;

/* Zero it to start. */
typedef struct LoadedBlocks {
    RequestBlocks *first;
    size_t requests, bytes;
    Millis used_at;
} LoadedBlocks;

/* NULL if none of the request's are loaded. */
const RequestBlocks *loaded_blocks_find(const LoadedBlocks *loaded, Text request_id);
/* Reads those that the store has gained. NULL if the request has none. It may drop other requests'. */
const RequestBlocks *loaded_blocks_update(LoadedBlocks *loaded, Store *store, Text request_id);
void loaded_blocks_prefetch(const LoadedBlocks *loaded, Store *store, Text request_id);

void loaded_blocks_clear(LoadedBlocks *loaded);
void loaded_blocks_clear_if_idle(LoadedBlocks *loaded, Millis now);
