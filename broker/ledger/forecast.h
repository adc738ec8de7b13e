/* What waiting calls would meet if they were let through, one after another. It changes nothing. */
#pragma once

#include "broker/ledger/approvals.h"

/*
 * The check that opened the approval. False if it has been pruned, and then the event is made from the
 * approval.
 */
bool ledger_find_held_call(Ledger *ledger, const Approval *approval, Event *event);

typedef struct LastRun {
    Millis time; /* NO_NUMBER if none is known */
    Text request_id;
} LastRun;

/* The same call's latest allow: under any approval, or without one in the recent history. */
LastRun ledger_last_run(Ledger *ledger, const Approval *approval, const Event *held_call);

/* What the calls so far would have used. Zero it to start. */
typedef struct Forecast {
    Buffer charges; /* on counters */
    Buffer calls;   /* by request and tool */
    Buffer labels;
} Forecast;

void forecast_deinit(Forecast *forecast);

/*
 * The verdict on a waiting call, if the grant were made, or with no grant, if its approval were given. All
 * the calls of one forecast share a request or a session.
 */
Verdict ledger_forecast(Ledger *ledger, Forecast *forecast, const Check *check, const Plan *plan,
                        const Approval *approval, const Grant *grant);
