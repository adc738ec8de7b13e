/*
 * What a check must know of the limits beside their counters. It changes only with a policy.* or limit.*
 * event, so it is read once and cached.
 */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/store/limits.h"

typedef struct LimitState {
    bool is_incomplete; /* its counters lack some calls, until a recount has ended */
    bool has_hidden;
} LimitState;

/* A limit that only other hosts have in force. This host's calls count against it too. */
typedef struct OtherLimit {
    int64_t id;
    const Policy *policy;
    const Clause *clause; /* NULL if this version cannot read that policy */
    Millis kept_until;
    bool is_incomplete;
} OtherLimit;

typedef struct LimitStates {
    bool is_known;
    LimitState *own; /* one for each clause */
    size_t incomplete_count;
    LimitRow *retired; /* its own that another host has retired */
    size_t retired_count;
    OtherLimit *others;
    size_t other_count;
    Raise *raises; /* in the order of their fields */
    size_t raise_count;
} LimitStates;

const LimitStates *ledger_limit_states(Ledger *ledger);
/* After a change to them, or to counters behind the cache's back. */
void ledger_forget_limits(Ledger *ledger);

/* The index of the clause that has this id in the policy in force, or NO_NUMBER. */
int64_t ledger_clause_of_limit(const Ledger *ledger, int64_t id);
/* The limit of this name, or NULL. */
const Clause *policy_limit_named(const Policy *policy, Text name);

/* The first raise of the limit whose key is not before this one, or the end of the raises. */
const Raise *first_raise_from(const LimitStates *states, const Clause *limit, Text key);
bool raise_is_of(const LimitStates *states, const Raise *raise, const Clause *limit);
/* What has been added to one counter's maximum, as charges; NULL if nothing has. */
const Counter *raises_of(const LimitStates *states, const Clause *limit, Text key, Arena *arena);

void other_policies_free(OtherPolicy *list);
