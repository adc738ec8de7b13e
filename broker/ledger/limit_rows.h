/* Gives each limit of a policy its row in the `limits` table, to which its counters belong. */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/store/limits.h"

/* How long hosts go on charging a limit that they lack, unless a host that has it says so again. */
#define LIMIT_KEPT_FOR (INT64_C(60) * 60 * 1000)

/*
 * Picks a row for each clause, and notes in the adoption which limits start from zero or are recounted. A new
 * row has the id NO_NUMBER. It writes nothing.
 */
const LimitRow *ledger_plan_limit_rows(Ledger *ledger, const Policy *policy, Adoption *adoption);
/* Saves those rows for the policy that is now in force, as of the last event logged. */
void ledger_save_limit_rows(Ledger *ledger, const LimitRow *planned);

/*
 * Retires the limits that no other host seems to have any more, and takes back its own that another retired.
 */
void ledger_review_limits(Ledger *ledger);
bool ledger_has_limits_to_review(Ledger *ledger);

/* The window in a LimitRow's shape. */
Millis shape_window(Text shape);
