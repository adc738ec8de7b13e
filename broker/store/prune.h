/*
 * Removing old history. A request or session is idle when the last of its events goes, unless it has a live
 * approval or grant.
 */
#pragma once

#include "broker/store/events.h"

/*
 * Events have no index by session, so the sessions that hold labels learn of their activity by a walk along
 * the log. History may go only once the walk has reached the head.
 */
int64_t store_activity_noted_through(Store *store);
void store_note_activity(Store *store, int64_t after, int64_t through);

/*
 * The id of the last of the first few events that are older than the cutoff. NO_NUMBER if they are all
 * audit.pruned events.
 */
int64_t store_prunable_through(Store *store, Millis cutoff, int64_t at_most);
/*
 * Removes the events up to this one, and the counts and labels of the requests and sessions that this leaves
 * idle. It reads nothing. Their approvals and observations, and the index of their attempts, are only marked
 * to go.
 */
void store_prune(Store *store, const Event *through, Millis forget_attempts_at);
/* Removes some of the approvals of idle requests. True if there were any to look at. */
bool store_prune_approvals(Store *store, int64_t at_most);
/* The same for the observations that are marked to go. */
bool store_prune_observations(Store *store);
