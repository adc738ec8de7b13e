/* The queue of approvals. Every change of status is logged. */
#pragma once

#include "broker/audit/digest.h"
#include "broker/decide/decide.h"
#include "broker/ledger/ledger.h"

/* With its status as of now, or NULL. */
Approval *ledger_find_approval(Ledger *ledger, Text id);

/* All that decide() needs for a call with tiers. */
const ApprovalState *ledger_approval_state(Ledger *ledger, const Plan *plan, Digested *args);
/* Whether an approval with that many bytes of arguments would not fit, even in the place of the latest. */
bool ledger_queue_is_full(Ledger *ledger, const Call *call, const Approval *latest, int64_t size);

/* `args` is the call's, masked, as JSON. */
const Approval *ledger_open_approval(Ledger *ledger, const Plan *plan, const Verdict *verdict,
                                     const ApprovalState *approvals, Text args, bool masked, Caller caller);

/* The approval's status must be the stored one, and able to become the new one. */
void ledger_move_approval(Ledger *ledger, const Approval *approval, Status status, const Author *author);
/* The same for one that a new grant makes needless. */
void ledger_supersede_approval(Ledger *ledger, const Approval *approval, const Grant *grant, Caller caller);
