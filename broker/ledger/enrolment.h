/* Giving each limit of a policy its counters. */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/store/limits.h"

/* How long hosts go on charging a limit that they lack, unless a host that has it says so again. */
#define LIMIT_KEPT_FOR (INT64_C(60) * 60 * 1000)

typedef struct Enrolment Enrolment;

/* Works out where each limit's counters will come from, and adds that to the adoption. It writes nothing. */
const Enrolment *ledger_plan_enrolment(Ledger *ledger, const Policy *policy, Adoption *adoption);
/* Carries that out for the policy now in force, as of the last event logged. */
void ledger_enrol(Ledger *ledger, const Enrolment *enrolments);

/* Retires the limits that no other host seems to have any more, and takes back its own that another retired.
 */
void ledger_review_limits(Ledger *ledger);
bool ledger_has_limits_to_review(Ledger *ledger);

/* The window in a LimitRow's shape. */
Millis shape_window(Text shape);
