/* Grants, which mark a whole request or session approved. */
#pragma once

#include "broker/decide/approval.h"
#include "broker/ledger/ledger.h"

/* With its status as of now, or NULL. */
Grant *ledger_find_grant(Ledger *ledger, Text id);

/*
 * Makes a grant from the terms: scope, lists, `given`, currency and attempt. A ttl of NO_NUMBER is the
 * policy's valid_for. Returns its id, or that of the grant that the same attempt made before.
 */
Text ledger_grant(Ledger *ledger, Grant terms, Millis ttl, const Author *author);

void ledger_spend_grant(Ledger *ledger, const Grant *grant, Amount amount);
/* Revokes an active grant, or notes that it has expired. */
void ledger_end_grant(Ledger *ledger, const Grant *grant, Status status, const Author *author);

/* Supersedes the next few pending approvals that the grant can pay for. */
void ledger_sweep(Ledger *ledger, Grant *grant, Caller caller);
