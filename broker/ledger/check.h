/* A call from start to finish: deciding it, answering it again after a lost reply, and noting how it went. */
#pragma once

#include "broker/decide/answer.h"
#include "broker/ledger/ledger.h"

typedef struct Check {
    Call call;
    Caller caller;
    Text call_id;
    Text attempt;
    bool dry_run;
    /* As they were sent, for the audit row; or NULL. */
    const Value *risk;
    const Value *options;
} Check;

/* It points into the Check. */
typedef struct Ruling {
    Plan plan;
    Verdict verdict;
    int64_t event_id;          /* NO_NUMBER for a dry run */
    TextList inherited_labels; /* from its request and session, if any rule asked */
} Ruling;

Ruling ledger_check(Ledger *ledger, const Check *check);
/* The same from plan_call() on, for a replay that must amend the plan of a call whose arguments are hidden.
 */
Ruling ledger_follow_plan(Ledger *ledger, const Check *check, Plan plan);

typedef enum Resend {
    RESEND_UNKNOWN,
    RESEND_OF_ANOTHER_CALL,
    RESEND_PAUSED,
    RESEND_ANSWERED,
} Resend;

/* Looks the check's attempt up. Only RESEND_ANSWERED adds to the result. */
Resend ledger_resend(Ledger *ledger, const Check *check, Group *result);

typedef struct Finish {
    int64_t event_id;
    bool ok;
    Amount amount;            /* or NO_AMOUNT */
    const Value *duration_ms; /* or NULL */
    Text error;
    Caller caller;
    bool only_own; /* event ids are easy to guess, and a report can free a budget */
} Finish;

/* The id of the event that it logs, or NO_NUMBER if the one it names is not an allowed call of the caller's.
 */
int64_t ledger_finish(Ledger *ledger, const Finish *finish);
