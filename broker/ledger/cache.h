/*
 * The ledger's cache of the store. Nothing is evicted during a batch; between batches, the whole cache is
 * dropped if it has grown too large. So a pointer into it stays valid for the batch, and one entry may rely
 * on another still being there.
 */
#pragma once

#include "proto/base/text.h"

#include <sodium.h>

typedef enum CacheKind {
    CACHED_REQUEST,
    CACHED_REQUEST_ID, /* by the request's key */
    CACHED_DIGEST_KEY,
    CACHED_COUNT,
    CACHED_LABELS,
    CACHED_COUNTER,
    CACHED_PAUSES,
    CACHED_AGENT,
    CACHED_LIMITS,
    CACHED_ATTEMPTS,
    CACHED_OUTCOME, /* of the open batch, by its call's event */
    CACHE_KINDS,
} CacheKind;

typedef struct CacheKey {
    CacheKind kind;
    int64_t number;
    Text text;
} CacheKey;

typedef struct CacheEntry CacheEntry;

typedef struct Cache {
    Arena arena;
    size_t bytes;
    CacheEntry **buckets;
    CacheEntry *recent[CACHE_KINDS]; /* a call looks at the same entries to read them and to write them */
    uint64_t epochs[CACHE_KINDS];    /* an entry from an earlier one counts as absent */
    uint8_t seed[crypto_shorthash_KEYBYTES];
} Cache;

void cache_init(Cache *cache);
void cache_deinit(Cache *cache);
void cache_clear(Cache *cache);
bool cache_is_full(const Cache *cache);

/* The value under a key. One that was not there is made, zeroed, for the caller to fill. */
void *cache_get(Cache *cache, CacheKey key, size_t size, bool *is_new);

/* The value under a key, or NULL. */
void *cache_find(const Cache *cache, CacheKey key);

/* Only between batches. An entry that is made again gets a new address after cache_forget(), and its old one
 * after cache_forget_kind(). */
void cache_forget(Cache *cache, CacheKey key);
void cache_forget_kind(Cache *cache, CacheKind kind);

/* Memory that lasts as long as the entries. */
Text cache_copy(Cache *cache, Text text);
/* Makes room for one more item in an array that only ever grows through here. */
void *cache_extend(Cache *cache, void *items, size_t count, size_t item_size);
