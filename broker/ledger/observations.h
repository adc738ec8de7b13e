/* Where values came from: keeping what workers observe, and searching it for a call's arguments. */
#pragma once

#include "broker/decide/decide.h"
#include "broker/ledger/ledger.h"
#include "broker/policy/provenance/search.h"

/* A worker's word that a value came from a source. */
typedef struct ValueReport {
    Text request_id;
    Text session_id;
    Text source;
    const Value *value;
    int64_t event_id; /* of the call whose result it is, or NO_NUMBER */
    bool is_partial;  /* the worker left some of it out */
    Caller caller;
} ValueReport;

typedef struct Observed {
    int64_t event_id; /* NO_NUMBER if there was nothing new to keep */
    bool is_partial;
} Observed;

Observed ledger_observe(Ledger *ledger, const ValueReport *report);
/* For an allowed call whose result is wanted. */
void ledger_keep_arguments(Ledger *ledger, const Plan *plan, int64_t event_id);

/* A stored call sees what its own store had observed by then. Zero it for a new call. */
typedef struct Past {
    Store *store;
    int64_t event_id;
} Past;

const Origins *ledger_search(Ledger *ledger, const Call *call, Past past, const Phrase *phrases,
                             size_t count);
/* NULL if the plan has no questions. */
const Origins *ledger_origins(Ledger *ledger, const Plan *plan, Past past);
