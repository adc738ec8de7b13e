/*
 * What a limit has admitted. A rolling window is cut into slices of 1/60 of its length, and all that is
 * charged in one slice expires a whole window after the slice ends: never early, and at most 1/60 late.
 */
#pragma once

#include "broker/decide/approval.h"

#define FOR_EVER INT64_MAX

typedef struct Charge {
    Millis expires_at;
    int64_t used;
} Charge;

typedef struct Counter {
    Charge *charges; /* soonest to expire first */
    size_t count;
} Counter;

Millis window_slice(Millis window);
/* When a charge made now expires. A window of 0 is for ever. */
Millis charge_expiry(Millis window, Millis now);

int64_t counter_used(const Counter *counter, Millis now);
/* How long until the cost fits under the maximum, or NO_NUMBER if waiting will not help. */
Millis counter_wait(const Counter *counter, int64_t cost, int64_t maximum, Millis now);
