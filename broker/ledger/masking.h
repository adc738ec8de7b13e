/* What may be stored of a call, and of its error, under the policy in force. */
#pragma once

#include "broker/audit/digest.h"
#include "broker/ledger/ledger.h"

typedef struct Arguments {
    Digested real;
    /* These two may be stored. */
    Digested redacted;
    Text resource;
    Secrets secrets;
} Arguments;

Arguments ledger_mask_call(Ledger *ledger, const Call *call);

static inline bool arguments_are_masked(const Arguments *args) {
    return args->secrets.joined.data;
}

/* NULL if the value, which was derived from the arguments, repeats one of their secrets. It takes NULL. */
const Value *unless_it_repeats_a_secret(const Value *value, const Arguments *args);

Text ledger_mask_text(Ledger *ledger, Text text);
/* The error of the call that this event allowed. */
Text ledger_mask_error(Ledger *ledger, const Event *check, Text error);
