#include "broker/store/postgres/prefetched.h"

#include "proto/wire/pack.h"

#include <sodium.h>
#include <stdlib.h>

/* Leaves the query's key in all->key. A batch is small, so no choice of texts can make a bucket long. */
static Prefetch **bucket_of(Prefetched *all, Statement statement, Cells params) {
    static const uint8_t NO_SECRET[crypto_shorthash_KEYBYTES];
    all->key.size = 0;
    pack_integer(&all->key, (int64_t)statement.slot);
    for (size_t i = 0; i < params.count; i++)
        pack_value(&all->key, &params.items[i]);
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)all->key.data, all->key.size, NO_SECRET);
    return &all->buckets[hash % PREFETCH_BUCKETS];
}

Prefetch *prefetched_find(Prefetched *all, Statement statement, Cells params) {
    Prefetch *prefetch = all->count ? *bucket_of(all, statement, params) : NULL;
    while (prefetch && !text_equal((Text){prefetch->key, prefetch->key_size}, buffer_text(&all->key)))
        prefetch = prefetch->next;
    return prefetch;
}

Prefetch *prefetched_add(Prefetched *all, Statement statement, Cells params) {
    Prefetch **bucket = bucket_of(all, statement, params);
    Prefetch *prefetch = memory_new(sizeof *prefetch + all->key.size);
    *prefetch = (Prefetch){.next = *bucket, .key_size = all->key.size};
    memcpy(prefetch->key, all->key.data, all->key.size);
    all->count++;
    return *bucket = prefetch;
}

void prefetched_clear(Prefetched *all) {
    for (size_t i = 0; all->count && i < PREFETCH_BUCKETS; i++) {
        for (Prefetch *prefetch = all->buckets[i], *next; prefetch; prefetch = next) {
            next = prefetch->next;
            pq.clear(prefetch->result);
            free(prefetch);
        }
        all->buckets[i] = NULL;
    }
    all->count = 0;
    buffer_deinit(&all->key);
}
