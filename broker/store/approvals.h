/* Approvals. What is read lives in the arena, and has its status as stored. */
#pragma once

#include "broker/store/shape.h"
#include "broker/store/store.h"

extern const Shape APPROVAL_SHAPE, VOTE_SHAPE;

void store_add_approval(Store *store, const Approval *approval, StoredCall call, Arena *arena);
/* Saves all that can change once it is open. */
void store_update_approval(Store *store, const Approval *approval, Arena *arena);

/* NULL if there is none. */
Approval *store_find_approval(Store *store, Text id, Arena *arena);
Approval *store_latest_approval(Store *store, Text request_id, Text binding, Arena *arena);
Approval *store_approval_used_by(Store *store, Text request_id, Text binding, Text call_id, Arena *arena);
/* In any request. */
Approval *store_last_used_approval(Store *store, Text binding, Arena *arena);
Approval *store_next_expiring_approval(Store *store, Status status, Arena *arena);

/* Each is in the order of opening, from after a key. */
Rows store_approvals(Store *store, int64_t after, int64_t limit);
Rows store_approvals_of_request(Store *store, Text request_id, int64_t after, int64_t limit);
Rows store_approvals_in_status(Store *store, Status status, int64_t after, int64_t limit);
/* The pending ones in a grant's request or session that are older than it, from where it has got to. */
Rows store_approvals_to_sweep(Store *store, const Grant *grant, int64_t limit);
bool rows_next_approval(Rows *rows, Arena *arena, Approval *approval);

/* As JSON; absent if the call has none. */
StoredCall store_approval_call(Store *store, const Approval *approval, Arena *arena);
/* The latest that is approved and unspent, or else the latest that is pending. */
Approval *store_open_approval_of_tool(Store *store, Text request_id, Text tool, Arena *arena);

/* The approval is as it was before the vote. */
void store_add_vote(Store *store, const Approval *approval, const Vote *vote);
Votes store_votes(Store *store, const Approval *approval, Arena *arena);

typedef struct Queue {
    int64_t count;
    int64_t bytes;
} Queue;

/* All that is pending. */
Queue store_queue(Store *store);
void store_change_queue(Store *store, Queue change);
int64_t store_pending_in_request(Store *store, Text request_id);

/*
 * The last allow of a call that looks the same as this event's, among the last few of all and of its request.
 */
int64_t store_last_allow_like(Store *store, int64_t event, int64_t reach);
