/* The queue of approvals. Every change of status is logged. What is read has its status as of now. */
#pragma once

#include "broker/ledger/check.h"
#include "broker/store/approvals.h"

/* NULL if there is none. */
Approval *ledger_find_approval(Ledger *ledger, Text id);
/*
 * In the order of opening, from after a key. The request and status only narrow the search: check each row.
 */
Rows ledger_approvals(Ledger *ledger, Text request_id, Status status, int64_t after, int64_t limit);
bool ledger_next_approval(Ledger *ledger, Rows *rows, Approval *approval);
/* Masked, as JSON. Absent if the call has none. */
StoredCall ledger_approval_call(Ledger *ledger, const Approval *approval);

/* All that decide() needs for a call with tiers. */
const ApprovalState *ledger_approval_state(Ledger *ledger, const Check *check, const Plan *plan,
                                           Digested *args);
/* Whether an approval with that many bytes of arguments would not fit, even in the place of the latest. */
bool ledger_queue_is_full(Ledger *ledger, const Call *call, const Approval *latest, int64_t size);

/* `args` is the call's, masked, as JSON. */
const Approval *ledger_open_approval(Ledger *ledger, const Check *check, const Ruling *ruling, Text args,
                                     bool masked);
/* Spends the approval or the grant that an allow rests on, if any. */
void ledger_spend_consent(Ledger *ledger, const Check *check, const Ruling *ruling);

/* Saves the approval in a new status. Its own must be the stored one, and able to become the new one. */
void ledger_move_approval(Ledger *ledger, const Approval *approval, Status status, const Author *author);
/* An event of type approval.HAPPENING, to be logged. */
Event approval_event(Ledger *ledger, const Approval *approval, Text happening, const Author *author);
