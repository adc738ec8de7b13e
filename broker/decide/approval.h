/* Approvals and grants: which calls they cover, and how their status may change. */
#pragma once

#include "broker/decide/votes.h"

/* A number or time that is absent: NULL in SQL and nil on the wire. */
#define NO_NUMBER INT64_C(-1)

typedef enum Status {
    STATUS_NONE,
    STATUS_PENDING,
    STATUS_APPROVED,
    STATUS_REJECTED,
    STATUS_SUPERSEDED,
    STATUS_ACTIVE,
    STATUS_USED,
    STATUS_EXPIRED,
    STATUS_REVOKED,
} Status;

/* STATUS_NONE has no name, and is what an unknown name gives. */
Text status_name(Status status);
Status status_named(Text name);
bool status_can_become(Status from, Status to);
/* The status as of now. Once its time is up it reads as expired, even if the store does not say so yet. */
Status status_at(Status stored, Millis expires_at, Millis now);

typedef struct Approval {
    Text id;
    Status status;
    Status verdict;
    Text request_id, session_id, user_id, agent_id, tool, action, resource;
    Amount amount;
    Text currency, data_class;
    int64_t irreversible;
    TextList tiers;
    Text reason;
    int64_t masked;
    Millis opened_at, expires_at, decided_at;
    Text decided_by;
    int64_t decided_uid;
    Text note;
    Text requirement;     /* "approval" or "step_up" */
    TextList approved_by; /* the people who have said yes */
    Text revoked_by;
    Text grant_id;  /* of the grant that took its place, and keeps a use for its call */
    Text call_id;   /* of the call that opened it, and then of the one that ran */
    Millis used_at; /* when its call ran, under it or under that grant */

    int64_t key;
    int64_t prepared; /* a prepared check opened it */
    Text binding;     /* a digest of the one call that it is for */
    int64_t size;     /* the bytes that it holds in the queue */
    int64_t opener;   /* the ProcessId of the worker that asked */
} Approval;

/* What an approval keeps of its call, masked, as JSON. Either may be absent. */
typedef struct StoredCall {
    Text args;
    Text parts;
} StoredCall;

typedef struct Vote {
    Text person;
    Status verdict;
    Millis voted_at;
    int64_t uid;
    Text note;
} Vote;

typedef struct Votes {
    const Vote *items; /* oldest first */
    size_t count;
} Votes;

/* Whether it was opened for all of these tiers. */
bool approval_covers(const Approval *approval, Tiers tiers);
/* Whether a grant has promised to pay for its call, and has yet to. It takes NULL. */
bool approval_is_promised(const Approval *approval);

/* What is left of a grant. NO_NUMBER and NO_AMOUNT mean that there is no limit. */
typedef struct Allowance {
    int64_t uses;
    Amount amount;
} Allowance;

typedef struct Grant {
    Text id;
    Status status;
    Text request_id, session_id;
    TextList tools, agents, tiers;
    Allowance given, left;
    Text currency;
    Millis granted_at, expires_at;
    Text granted_by;
    int64_t granted_uid;
    Text note;
    Allowance free; /* what is left, less what it has promised to the calls that it released */
    Text revoked_by;

    int64_t key;
    Text attempt;
    Text person;         /* who gave it, as a vote would be counted */
    int64_t sweep_after; /* the last pending approval that it has looked at, or NO_NUMBER when done */
} Grant;

/* What a grant is asked to pay for. */
typedef struct Claim {
    Text tool, agent_id;
    Tiers tiers;
    Amount amount;
    Text currency;
} Claim;

bool grant_covers(const Grant *grant, Allowance allowance, const Claim *claim);
Allowance allowance_after(Allowance allowance, Amount amount);
/* Undoes allowance_after(). */
Allowance allowance_before(Allowance allowance, Amount amount);
bool allowance_is_empty(Allowance allowance);
