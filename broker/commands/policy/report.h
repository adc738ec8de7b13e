/* What a replay has found, in bounded memory. */
#pragma once

#include "broker/ledger/check.h"
#include "proto/wire/pack.h"

enum {
    MAX_EXAMPLES = 3
};

typedef struct Example {
    int64_t id;
    Millis time;
    Text request_id, agent_id, tool, args;
} Example;

/* Calls that change in the same way, for the same cause. */
typedef struct Change {
    Text was;
    Text would_be; /* absent if it is unknown */
    Text cause;
    int64_t calls;
    Example examples[MAX_EXAMPLES];
} Change;

typedef struct ClauseUsage {
    bool met;
    int64_t fired;
} ClauseUsage;

typedef struct Report {
    const Policy *policy;
    Arena *arena;
    int64_t calls, changed, unknown;
    Millis first, last;
    Change *changes;
    size_t change_count;
    ClauseUsage *clauses;
    bool *permissions_used;
} Report;

/* It borrows the policy, and lives in the arena. */
Report report_of(const Policy *policy, Arena *arena);

void report_call(Report *report, const Event *event);
void report_usage(Report *report, const Ruling *ruling);
void report_change(Report *report, const Event *event, Text would_be, Text cause);
/* Puts the commonest changes first, and the unknown last. */
void report_sort(Report *report);

void report_print(const Report *report);
void report_pack(const Report *report, Group *map);
