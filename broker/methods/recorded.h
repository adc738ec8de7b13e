/* A call as the audit trail has it, made ready to be decided again. */
#pragma once

#include "broker/ledger/check.h"

typedef struct Recorded {
    const Event *event;
    const Value *details; /* NULL if there are none, or they were cut */
    Check check;
    bool masked;
    bool cut;        /* check.call.args only stands for the arguments */
    bool incomplete; /* its labels, risk and options were cut */
} Recorded;

Recorded recorded_call(const Event *event, Arena *arena);

/*
 * The plan for a recorded call under the ledger's policy. If a rule or limit depends on something that was
 * masked or cut, the plan assumes that it did what the audit row says, and `doubts` names it.
 */
typedef struct Reconstruction {
    Plan plan;
    bool risk_is_hidden;
    TextList doubts;
} Reconstruction;

Reconstruction recorded_plan(Ledger *ledger, Recorded *recorded);
