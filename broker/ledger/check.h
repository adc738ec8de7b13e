/* A call from start to finish: deciding it, answering it again after a lost reply, and noting how it went. */
#pragma once

#include "broker/decide/answer.h"
#include "broker/ledger/masking.h"
#include "broker/ledger/observations.h"

typedef struct Check {
    Call call;
    Caller caller;
    Text call_id;
    Text attempt;
    bool dry_run;
    /* As they were sent, for the audit row; or NULL. */
    const Value *risk;
    const Value *options;
    Past past;
} Check;

/* It points into the Check. */
typedef struct Ruling {
    Plan plan;
    Arguments args;
    State state;
    Verdict verdict;
    int64_t event_id;          /* NO_NUMBER if nothing was logged */
    bool is_too_large;         /* for the approval that it needs, so it must not be applied */
    TextList inherited_labels; /* from its request and session, if any rule asked */
    const Value *enforced;     /* in shadow mode, the refusal that an allowed call was spared; else NULL */
    const Value *parts;        /* see parts.h; NULL for a plain allow */
} Ruling;

/* These two ask a shared store for what the call will read. See ledger_load(). */
void ledger_prefetch_check(Ledger *ledger, const Plan *plan);
void ledger_prefetch_finish(Ledger *ledger, int64_t event_id);

/* Loads what the plan may need, and decides. An approval is opened here, because the answer names it. */
Ruling ledger_decide(Ledger *ledger, const Check *check, Plan plan);
/*
 * Logs the call, and spends and charges what an allow does. `answer` is kept for a resend, if there is one.
 */
void ledger_apply(Ledger *ledger, const Check *check, Ruling *ruling, Text answer);

/* Decides and applies in one step, for `policy test` and `policy replay`, which send no reply. */
Ruling ledger_follow_plan(Ledger *ledger, const Check *check, Plan plan);

typedef struct Finish {
    int64_t event_id;
    bool ok;
    Amount amount;            /* or NO_AMOUNT */
    const Value *duration_ms; /* or NULL */
    Text error;
    Caller caller;
    bool is_resend;    /* logs nothing if the call has an outcome already */
    bool is_abandoned; /* its sender has hung up, so its resend may have been logged already */
    /*
     * Only the caller's own call may be finished: event ids are easy to guess, and a report can free a
     * budget.
     */
    bool only_own;
} Finish;

/*
 * The id of the event that it logs, or NO_NUMBER if the one it names is not an allowed call of the caller's.
 */
int64_t ledger_finish(Ledger *ledger, const Finish *finish);
