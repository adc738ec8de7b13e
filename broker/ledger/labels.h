/* The labels that allowed calls have left on a request and on its session. */
#pragma once

#include "broker/decide/decide.h"
#include "broker/ledger/ledger.h"

/* The call's own labels, and after them all that were left for it. */
TextList ledger_labels(Ledger *ledger, const Call *call);
/* The same, but where many were left, only enough of them to decide the plan's rules. */
TextList ledger_labels_for_plan(Ledger *ledger, const Plan *plan);
void ledger_leave_labels(Ledger *ledger, const Call *call, TextList labels);

/* For a shared store. See ledger_load(). */
void ledger_prefetch_labels(Ledger *ledger, const Call *call);
