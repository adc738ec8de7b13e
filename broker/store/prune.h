/* Removing old history. A request or session is idle when the last of its events goes. */
#pragma once

#include "broker/store/events.h"

/*
 * Events have no index by session, so the sessions that hold labels learn of their activity by a walk along
 * the log. This takes some steps of it, and is true once it has reached the head: only then may history go.
 */
bool store_note_activity(Store *store, int64_t head, int64_t at_most);

/* The last of the first few events that are older than the cutoff. NO_NUMBER if they tell of nothing but
 * pruning. */
int64_t store_prunable_through(Store *store, Millis cutoff, int64_t at_most);
/* Removes the events up to this one, and what belongs to the requests and sessions that this leaves idle. */
void store_prune(Store *store, const Event *through);
