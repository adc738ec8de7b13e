/* What the broker counts for monitoring: since it started, and of committed batches only. */
#pragma once

#include "broker/decide/answer.h"
#include "proto/wire/pack.h"

enum {
    LATENCY_BUCKETS = 12
};

typedef struct Meters {
    int64_t connections;
    int64_t decisions[DECISION_COUNT];
    int64_t refusals[CODE_MAX_CALLS_EXCEEDED + 1];
    void *rules; /* a tsearch() tree, by name, so that a rule's counts outlast a reload */
    int64_t latency_count;
    int64_t latency_sum_us;
    int64_t latency_buckets[LATENCY_BUCKETS];
} Meters;

void meters_deinit(Meters *meters);

/* From reading a check to sending its answer. */
void meters_add_latency(Meters *meters, int64_t micros);

/*
 * The counts by code and by rule that one check raises, once its batch is committed. A plain allow has none.
 */
typedef struct Counts {
    int64_t **items;
    size_t count;
} Counts;

Counts meters_find_counts(Meters *meters, const Verdict *verdict, Arena *arena);
/* A copy that outlives the arena. Give it to counts_raise(), or free its items. */
Counts counts_keep(Counts counts);
void counts_raise(Counts kept);

/* Each adds members to the result of `status`. */
void meters_pack(Group *status, const Meters *meters);
void meters_pack_rules(Group *status, Meters *meters, const Policy *policy);
