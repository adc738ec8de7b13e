/* Removing or masking what the trail holds of past calls, a few rows at a time. */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/store/erasure.h"

/* One of the first four is given. */
typedef struct Erasure {
    int64_t
        *events; /* each stands for its call: the check, its outcome, its approval and that one's events */
    size_t event_count;
    Text request_id;
    Text user_id;
    bool secrets; /* in every row, mask by today's rules */
    Author author;
} Erasure;

#define ERASURE_START 0
/* Past every id, and exact in JavaScript: all rows have been seen, and only the files are left. */
#define ERASURE_SCRUB ((INT64_C(1) << 53) - 1)

typedef struct ErasureStep {
    int64_t events, approvals; /* how many it has changed */
    bool is_last;
    int64_t next;     /* where the next step starts */
    ScrubState scrub; /* only from ERASURE_SCRUB on */
} ErasureStep;

/* False if an event that is named is not there, or is one that the chain needs. */
bool ledger_erase(Ledger *ledger, const Erasure *erasure, int64_t after, ErasureStep *step, Fault *fault);
