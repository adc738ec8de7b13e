/* Counting the decisions in a bounded stretch of the log. */
#pragma once

#include "broker/decide/answer.h"
#include "broker/ledger/ledger.h"

typedef struct Bucket {
    Millis time;
    int64_t decisions[DECISION_COUNT];
} Bucket;

typedef struct Tally {
    Bucket *buckets; /* newest first, and none is empty */
    size_t bucket_count;
    /* One for each refused call, sorted. In lower case, since a tool is the same in any case. */
    TextList refused_tools;
    int64_t next; /* the `before` that goes on, or NO_NUMBER at the end */
} Tally;

/* Goes back from the event before `before`, towards the time `since`. */
Tally ledger_tally(Ledger *ledger, Millis since, Millis bucket_width, int64_t before);
