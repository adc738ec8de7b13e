#include "broker/methods/meters.h"

#include <assert.h>
#include <search.h>
#include <stdlib.h>

typedef struct RuleMeter {
    Text name;
    int64_t decisions[DECISION_COUNT]; /* that it was the cause of */
    int64_t noted;                     /* times that it fired in shadow */
    char name_bytes[];
} RuleMeter;

static const int64_t LATENCY_BOUNDS_US[LATENCY_BUCKETS] = {25,   50,   100,   250,   500,    1000,
                                                           2500, 5000, 10000, 50000, 250000, 1000000};

void meters_add_latency(Meters *meters, int64_t micros) {
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS && micros > LATENCY_BOUNDS_US[bucket])
        bucket++;
    if (bucket < LATENCY_BUCKETS)
        meters->latency_buckets[bucket]++;
    meters->latency_count++;
    meters->latency_sum_us += micros;
}

static int compare_names(const void *a, const void *b) {
    return text_compare(((const RuleMeter *)a)->name, ((const RuleMeter *)b)->name);
}

/* It is never moved or freed while the broker runs. */
static RuleMeter *rule_meter(Meters *meters, Text name) {
    RuleMeter **found = tfind(&(RuleMeter){.name = name}, &meters->rules, compare_names);
    if (found)
        return *found;
    RuleMeter *meter = memory_new(sizeof *meter + name.size);
    meter->name = (Text){memcpy(meter->name_bytes, name.data, name.size), name.size};
    if (!tsearch(meter, &meters->rules, compare_names))
        abort();
    return meter;
}

void meters_deinit(Meters *meters) {
    tdestroy(meters->rules, free);
}

static bool is_noted(const Finding *finding) {
    return finding->fires && finding->shadow;
}

Counts meters_find_counts(Meters *meters, const Verdict *verdict, Arena *arena) {
    assert(verdict->code < COUNT_OF(meters->refusals));
    size_t needed = (verdict->code != CODE_NONE) + (verdict->cause != NULL);
    for (size_t i = 0; i < verdict->finding_count; i++)
        needed += is_noted(&verdict->findings[i]);
    if (!needed)
        return (Counts){0};
    Counts counts = {arena_new(arena, needed * sizeof *counts.items)};
    if (verdict->code != CODE_NONE)
        counts.items[counts.count++] = &meters->refusals[verdict->code];
    if (verdict->cause)
        counts.items[counts.count++] =
            &rule_meter(meters, verdict->cause->clause->name)->decisions[code_decision(verdict->code)];
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (is_noted(&verdict->findings[i]))
            counts.items[counts.count++] = &rule_meter(meters, verdict->findings[i].clause->name)->noted;
    return counts;
}

Counts counts_keep(Counts counts) {
    size_t size = counts.count * sizeof *counts.items;
    return size ? (Counts){memcpy(memory_new(size), counts.items, size), counts.count} : (Counts){0};
}

void counts_raise(Counts kept) {
    for (size_t i = 0; i < kept.count; i++)
        ++*kept.items[i];
    free(kept.items);
}

void meters_pack(Group *status, const Meters *meters) {
    group_integer(status, "connections", meters->connections);
    Group decisions = group_begin_map(group_key(status, "decisions"));
    for (Decision decision = 0; decision < DECISION_COUNT; decision++)
        group_integer(&decisions, decision_name(decision).data, meters->decisions[decision]);
    group_end(&decisions);

    Group refusals = group_begin_map(group_key(status, "refusals"));
    for (Code code = CODE_NONE + 1; code < COUNT_OF(meters->refusals); code++)
        group_integer(&refusals, code_name(code).data, meters->refusals[code]);
    group_end(&refusals);

    Group latency = group_begin_map(group_key(status, "latency"));
    group_integer(&latency, "count", meters->latency_count);
    group_integer(&latency, "sum_us", meters->latency_sum_us);
    pack_array(group_key(&latency, "buckets"), LATENCY_BUCKETS);
    for (int64_t i = 0, so_far = 0; i < LATENCY_BUCKETS; i++) {
        Group bucket = group_begin_map(status->out);
        group_integer(&bucket, "le_us", LATENCY_BOUNDS_US[i]);
        group_integer(&bucket, "count", so_far += meters->latency_buckets[i]);
        group_end(&bucket);
    }
    group_end(&latency);
}

void meters_pack_rules(Group *status, Meters *meters, const Policy *policy) {
    pack_array(group_key(status, "rules"), policy->clause_count);
    for (size_t i = 0; i < policy->clause_count; i++) {
        const RuleMeter *meter = rule_meter(meters, policy->clauses[i].name);
        Group rule = group_begin_map(status->out);
        group_text(&rule, "name", meter->name);
        for (Decision decision = 0; decision < DECISION_COUNT; decision++)
            group_integer(&rule, decision_name(decision).data, meter->decisions[decision]);
        group_integer(&rule, "noted", meter->noted);
        group_end(&rule);
    }
}
