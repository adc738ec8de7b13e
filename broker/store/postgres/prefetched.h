/* The results of the queries that a batch has asked ahead of need, by statement and parameters. */
#pragma once

#include "broker/store/driver.h"
#include "broker/store/postgres/libpq.h"
#include "proto/base/buffer.h"

typedef struct Prefetch {
    struct Prefetch *next;
    PGresult *result; /* NULL until it has come */
    bool is_used;
    size_t key_size;
    char key[];
} Prefetch;

enum {
    PREFETCH_BUCKETS = 256
};

/* A zeroed one is empty. */
typedef struct Prefetched {
    Prefetch *buckets[PREFETCH_BUCKETS];
    size_t count;
    Buffer key;
} Prefetched;

/* NULL if it has not been asked. */
Prefetch *prefetched_find(Prefetched *all, Statement statement, Cells params);
Prefetch *prefetched_add(Prefetched *all, Statement statement, Cells params);
void prefetched_clear(Prefetched *all);
