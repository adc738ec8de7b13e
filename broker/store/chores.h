/* What maintenance has to do, in one query: on a shared store each one is a round trip. */
#pragma once

#include "broker/store/store.h"

/* When each is next due: 0 for at once, and FOR_EVER for never. */
typedef struct Chores {
    Millis pending_approval, unspent_approval, grant, charge; /* the next to expire */
    Millis sweep;
    Millis leftovers;    /* of earlier pruning */
    Millis oldest_event; /* its time, if it is worth pruning */
} Chores;

/*
 * `events` is how many of the oldest events to search for one that is worth pruning. Give 0 if history is
 * kept for ever.
 */
Chores store_chores(Store *store, int64_t events);
