/*
 * Grants, which mark a whole request or session approved. What is read has its status as of now.
 *
 * A new grant releases the waiting calls that it can pay for, and promises each its use and amount: their
 * approvals are superseded and name the grant, and Grant.free goes down. Other calls can take only what is
 * free.
 */
#pragma once

#include "broker/decide/decide.h"
#include "broker/ledger/ledger.h"
#include "broker/store/grants.h"

/* Each call with tiers reads the active grants of its request and of its session. */
enum {
    MAX_ACTIVE_GRANTS = 250
};

/* NULL if there is none. */
Grant *ledger_find_grant(Ledger *ledger, Text id);
Grant *ledger_find_grant_attempt(Ledger *ledger, Text attempt);
/* Oldest first, from after a key. The status only narrows the search: check each row. */
Rows ledger_grants(Ledger *ledger, Status status, int64_t after, int64_t limit);
bool ledger_next_grant(Ledger *ledger, Rows *rows, Grant *grant);
/* Those of the call's request and session, oldest first. */
const Grant *ledger_active_grants(Ledger *ledger, const Call *call, size_t *count);

/*
 * A grant that is not yet stored, from its terms: scope, lists, `given`, currency and attempt. A ttl of
 * NO_NUMBER is the policy's valid_for.
 */
Grant ledger_draft_grant(Ledger *ledger, Grant terms, Millis ttl, const Author *author);
bool ledger_has_room_for_grant(Ledger *ledger, const Grant *draft);
/* Stores it, and returns its id. */
Text ledger_grant(Ledger *ledger, Grant draft, const Author *author);

/* What a draft would do to the calls that wait in its request or session. */
typedef struct Release {
    const Approval *released; /* oldest first */
    size_t count;
    size_t left_waiting;
    bool is_partial; /* too many wait to look at them all */
} Release;

Release ledger_preview_release(Ledger *ledger, Grant draft);

void ledger_spend_grant(Ledger *ledger, const Grant *grant, Amount amount, bool was_promised);
/* Frees what a grant has kept for this call, if anything, because the grant no longer covers it. */
void ledger_release_promise(Ledger *ledger, const ApprovalState *approvals);
/* Revokes an active grant, or notes that it has expired. */
void ledger_end_grant(Ledger *ledger, const Grant *grant, Status status, const Author *author);

/* Releases the next few waiting calls that the grant can pay for. */
void ledger_sweep(Ledger *ledger, Grant *grant, Caller caller);
