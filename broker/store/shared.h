/*
 * What is special about a store that several brokers write to. On any other store these do nothing.
 *
 * A batch there holds no lock while it is decided. Its commit checks that what it read is still so. If it is
 * not, the commit fails with FAULT_STALE, and the batch must be decided again at once. Three things follow:
 *
 * - A batch says which requests and sessions it has read.
 * - The ids of its events are provisional until it commits.
 * - It cannot read back its own events, requests, counts or charges. They travel with the commit.
 */
#pragma once

#include "broker/store/events.h"

bool store_is_shared(const Store *store);

/*
 * Between these two, a query that has not been fetched finds nothing, and is only noted. The second fetches
 * all that were noted in one round trip, and returns whether there were any. Each then answers the next such
 * query in the batch. So prefetch only what the batch does not change before it reads it.
 */
void store_begin_prefetch(Store *store);
bool store_end_prefetch(Store *store);

/* The batch is stale if another broker logs an event of this request, or this session, before it commits. */
void store_depend_on_request(Store *store, Text request_id);
void store_depend_on_session(Store *store, Text session_id);

/* Keeps all other brokers from committing until this batch has. Read nothing after it: they would wait. */
void store_lock(Store *store);
/* One broker at a time does the maintenance. True if that is this one, until its batch ends. */
bool store_claim_maintenance(Store *store);

/* The id for the event after this one. */
int64_t store_next_event_id(const Store *store, int64_t last);
/* After a commit: the id that a provisional one has become. Any other id is returned as it is. */
int64_t store_final_id(const Store *store, int64_t id);

/* What other brokers did between this one's last batch and the open one. */
typedef struct Changes {
    bool everything;         /* or nothing but counters, and the state of sessions and of these requests */
    const int64_t *requests; /* their keys */
    size_t count;
} Changes;

Changes store_changes(const Store *store);
/* The last event when the open batch began, or after the last commit. It costs no query. */
Link store_known_head(const Store *store);

/* Between batches: has the disk take all that any broker has committed, and returns the last event's id. */
int64_t store_flush_log(Store *store);
