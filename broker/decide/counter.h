/*
 * What has been charged to a limit. A rolling window is cut into 60 slices. All the charges of a slice expire
 * together, one whole window after the slice ends. So with a window of an hour, a charge never expires early,
 * and at most a minute late.
 */
#pragma once

#include "broker/decide/approval.h"

#define FOR_EVER INT64_MAX

typedef struct Charge {
    Millis expires_at;
    int64_t used;
    Text currency; /* in upper case, and empty for an amount that has none. An absent one agrees with any */
} Charge;

typedef struct Counter {
    Charge *charges; /* soonest to expire first */
    size_t count;

    /* What else bears on a call that is put to it. Each may be absent. */
    const struct Counter *raises; /* of its maximum */
    const struct Counter *hidden; /* stored calls that may be its own, but whose arguments are hidden */
    bool is_incomplete;           /* its limit is being recounted */
    Text unfit;                   /* why the call belongs to no one counter */
} Counter;

Millis window_slice(Millis window);
/* When a charge made now expires. A window of 0 is for ever. */
Millis charge_expiry(Millis window, Millis now);

/* No call before this time still counts. */
Millis oldest_counted(Millis window, Millis now);
/* A call that costs nothing and names no currency agrees with any. */
Text charge_currency(Text currency, int64_t cost, Arena *arena);

/* Of its own live charges. It takes NULL. */
int64_t counter_sum(const Counter *counter, Millis now);
/* Absent if no live charge has one. */
Text counter_currency(const Counter *counter, Millis now);
/* With the hidden calls. */
int64_t counter_used(const Counter *counter, Millis now);
/* The limit's maximum with the raises. */
int64_t counter_maximum(const Counter *counter, int64_t maximum, Millis now);
/* How long until the cost fits under the maximum, or NO_NUMBER if waiting will not help. */
Millis counter_wait(const Counter *counter, int64_t cost, int64_t maximum, Millis now);
