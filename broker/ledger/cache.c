#include "broker/ledger/cache.h"

#include <stdlib.h>

enum {
    BUCKETS = 1 << 14,
    /*
     * Enough for some thousands of busy requests. A larger cache no longer fits the CPU's cache, and is
     * slower.
     */
    MAX_BYTES = 2 << 20,
};

struct CacheEntry {
    CacheEntry *next;
    uint64_t hash;
    uint64_t epoch;
    CacheKey key;
    max_align_t value[];
};

void cache_init(Cache *cache) {
    *cache = (Cache){.buckets = memory_new(BUCKETS * sizeof(CacheEntry *))};
    arena_init(&cache->arena);
    randombytes_buf(cache->seed, sizeof cache->seed);
}

void cache_deinit(Cache *cache) {
    arena_deinit(&cache->arena);
    free(cache->buckets);
}

void cache_clear(Cache *cache) {
    if (!cache->bytes)
        return;
    arena_clear(&cache->arena);
    memset(cache->buckets, 0, BUCKETS * sizeof(CacheEntry *));
    memset(cache->recent, 0, sizeof cache->recent);
    cache->bytes = 0;
}

bool cache_is_full(const Cache *cache) {
    return cache->bytes > MAX_BYTES;
}

static void *allocate(Cache *cache, size_t size) {
    cache->bytes += size;
    return arena_new(&cache->arena, size);
}

Text cache_copy(Cache *cache, Text text) {
    cache->bytes += text.size;
    return text_copy(&cache->arena, text);
}

void *cache_extend(Cache *cache, void *items, size_t count, size_t item_size) {
    /* Capacities are powers of two, so the count alone tells when the array is full. */
    if (count & (count - 1))
        return items;
    void *larger = allocate(cache, (count ? count * 2 : 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

/* The hash has a secret key, so that a peer cannot choose texts that collide. */
static uint64_t hash_key(const Cache *cache, CacheKey key) {
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)key.text.data, key.text.size, cache->seed);
    return hash ^ (((uint64_t)key.number * 8 + key.kind) * 0x9e3779b97f4a7c15) >> 32;
}

static bool has_key(const CacheEntry *entry, CacheKey key) {
    return entry->key.kind == key.kind && entry->key.number == key.number &&
           text_equal(entry->key.text, key.text);
}

/* The link to the key's entry, or the end of its bucket. */
static CacheEntry **find_link(const Cache *cache, CacheKey key, uint64_t hash) {
    CacheEntry **link = &cache->buckets[hash % BUCKETS];
    while (*link && !((*link)->hash == hash && has_key(*link, key)))
        link = &(*link)->next;
    return link;
}

static CacheEntry *find_or_add(Cache *cache, CacheKey key, size_t size, bool *is_new) {
    uint64_t hash = hash_key(cache, key), epoch = cache->epochs[key.kind];
    CacheEntry **link = find_link(cache, key, hash);
    *is_new = !*link || (*link)->epoch != epoch;
    if (!*link) {
        key.text = cache_copy(cache, key.text);
        /* At the front, since a new entry is the likeliest to be asked for. */
        link = &cache->buckets[hash % BUCKETS];
        CacheEntry *entry = allocate(cache, sizeof *entry + size);
        *entry = (CacheEntry){.next = *link, .hash = hash, .key = key};
        *link = entry;
    } else if (*is_new) {
        memset((*link)->value, 0, size);
    }
    (*link)->epoch = epoch;
    return *link;
}

void *cache_get(Cache *cache, CacheKey key, size_t size, bool *is_new) {
    CacheEntry **recent = &cache->recent[key.kind];
    *is_new = false;
    if (!*recent || !has_key(*recent, key))
        *recent = find_or_add(cache, key, size, is_new);
    return (*recent)->value;
}

void *cache_find(const Cache *cache, CacheKey key) {
    CacheEntry *entry = *find_link(cache, key, hash_key(cache, key));
    return entry && entry->epoch == cache->epochs[key.kind] ? entry->value : NULL;
}

void cache_forget(Cache *cache, CacheKey key) {
    CacheEntry **link = find_link(cache, key, hash_key(cache, key));
    if (*link)
        *link = (*link)->next;
    cache->recent[key.kind] = NULL;
}

void cache_forget_kind(Cache *cache, CacheKind kind) {
    cache->epochs[kind]++;
    cache->recent[kind] = NULL;
}
