/* The log. Ids have no gaps, and times never go back. */
#pragma once

#include "broker/store/shape.h"
#include "broker/store/store.h"

enum {
    HASH_SIZE = 32
};

typedef struct Hash {
    uint8_t bytes[HASH_SIZE];
} Hash;

/* A row of the audit view, and then the private fields. Absent numbers are NO_NUMBER. */
typedef struct Event {
    int64_t id;
    Millis time;
    Text type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id;
    Text decision, code, reason, rule, approval_id, grant_id;
    int64_t parent_id;
    Text actor;
    Amount amount;
    Text currency, args, details, host;
    int64_t pid, uid;
    Text policy;
    int64_t count;
    Text attempt;
    Text hash;
    Text erasure; /* "erased" or "masked", if args and details are no longer as they were written */

    int64_t fingerprint;
    Text answer;
    int64_t hash_version; /* these three are explained in audit/chain.h */
    Text salt, payload_digest;
} Event;

/* Whether it is of a family that workers record themselves. */
bool event_type_is_callers(Text type);
extern const Shape EVENT_SHAPE;

/* An event in which all else is absent. */
Event event_of_type(Text type);

/* A place in the chain. Before the first event all of it is zero. */
typedef struct Link {
    int64_t id;
    Millis time;
    Hash hash;
} Link;

Link store_head(Store *store);
/* The last event that was pruned, without its time. */
Link store_anchor(Store *store);
/* The highest event id that other tables refer to, or NO_NUMBER. */
int64_t store_last_event_named(Store *store);

/* The request's key is NO_NUMBER if the event is about none. For a shared store, which seals the row itself,
 * the event's hash is only the digest of its content. */
void store_append(Store *store, const Event *event, int64_t request, int64_t load);

/* At most limit events with after < id < before, of one request if that is given. */
typedef struct EventRange {
    int64_t after;
    int64_t before;
    Text request_id;
    bool newest_first;
    int64_t limit;
} EventRange;

Rows store_events(Store *store, EventRange range);
/* The event is borrowed until the next. */
bool rows_next_event(Rows *rows, Event *event);
/* The same, with its texts in the arena. */
bool rows_keep_event(Rows *rows, Arena *arena, Event *event);

bool store_find_event(Store *store, int64_t id, Arena *arena, Event *event);
/* The id of the last event before a time. */
int64_t store_last_event_before(Store *store, Millis time);

/* The approval.* events with after < id <= through. */
Rows store_approval_events(Store *store, int64_t after, int64_t through);
bool rows_next_approval_event(Rows *rows, Text *approval_id, Status *status);

/* The checks with after < id < before, newest first. Only time, type, decision and tool are filled in. */
Rows store_decisions(Store *store, int64_t after, int64_t before);
bool rows_next_decision(Rows *rows, Event *event);
