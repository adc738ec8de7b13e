/*
 * What a call that has been allowed adds to a limit that did not judge it: one that is being recounted, or
 * one of another host. Where the call may or may not be the limit's, it is counted.
 */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/policy/match/hidden.h"

typedef struct AllowedCall {
    Call call;
    Risk judged;        /* the amount and currency that it was allowed with */
    TextList labels;    /* those known to have held at the time */
    Hidden hidden;      /* of its arguments */
    bool lacks_details; /* its stated risk and labels are lost */
    Text args_json;     /* until something needs call.args */
} AllowedCall;

/* It borrows from the event. */
AllowedCall allowed_call_of(const Event *event, Arena *arena);

typedef struct LimitShare {
    Text key;
    bool is_hidden; /* so the key is that of the hidden counter */
    int64_t cost;
    Text currency; /* as a Charge has it */
} LimitShare;

/* False if the limit, which is one of this policy's, does not count the call. */
bool ledger_share_of_limit(Ledger *ledger, const Policy *policy, const Clause *limit, AllowedCall *allowed,
                           LimitShare *share);
