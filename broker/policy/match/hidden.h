/* Judges a stored call, whose arguments may have been masked or cut. */
#pragma once

#include "broker/policy/policy.h"

typedef enum Hidden {
    HIDDEN_NONE,
    HIDDEN_MASKED,
    HIDDEN_ALL,
} Hidden;

/* Whether the policy reads the amount or the currency from something hidden. */
bool policy_risk_is_hidden(const Policy *policy, const Call *call, Hidden hidden, Arena *arena);

/*
 * The clauses that apply with these labels. Those that depend on masked or cut data are included, and marked
 * as uncertain.
 */
Candidates policy_possible_candidates(const Policy *policy, const Call *call, const Risk *risk,
                                      TextList labels, Hidden hidden, Arena *arena);

/* A quick test, by the tool or model alone. */
bool clause_may_concern(const Clause *clause, const Call *call);
/* True also if that turns on something hidden, or on where a value came from. */
bool clause_may_apply(const Policy *policy, const Clause *clause, const Call *call, const Risk *risk,
                      TextList labels, Hidden hidden, Arena *arena);
