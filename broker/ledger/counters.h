/* The counters of limits. A busy counter changes at every call, so each is saved only once a batch. */
#pragma once

#include "broker/audit/digest.h"
#include "broker/decide/decide.h"
#include "broker/ledger/ledger.h"
#include "broker/store/charges.h"

int64_t ledger_limit_id(const Ledger *ledger, const Clause *limit);
/* Only its own charges may be read. */
const Counter *ledger_counter(Ledger *ledger, CounterName name);

void ledger_prefetch_counters(Ledger *ledger, const Plan *plan, Digested *args);
void ledger_prefetch_reservations(Ledger *ledger, int64_t event);
/* One for each of the plan's candidates, or NULL for a rule. */
Counter **ledger_counters(Ledger *ledger, const Plan *plan, Digested *args);
/* Charges an allowed call, whose event is the last one logged, to each limit that applies. */
void ledger_charge(Ledger *ledger, const Verdict *verdict, Counter *const *counters);
/* The same for the limits that only other hosts have. */
void ledger_charge_others(Ledger *ledger, const Plan *plan, TextList labels);
/* Replaces what a call was charged on limits that settle. False if there are none, or it has been done. */
bool ledger_correct_charges(Ledger *ledger, int64_t event, Amount spent);

/* Brings the store up to date within the batch. */
void ledger_save_counters(Ledger *ledger);
/* The same, before charges are written past the cache. */
void ledger_forget_counters(Ledger *ledger);
