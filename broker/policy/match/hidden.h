/* What can still be said of a stored call, whose arguments were masked or cut. */
#pragma once

#include "broker/policy/policy.h"

typedef enum Hidden {
    HIDDEN_MASKED,
    HIDDEN_ALL,
} Hidden;

/* Whether the policy reads the amount or the currency from something hidden. */
bool policy_risk_is_hidden(const Policy *policy, const Call *call, Hidden hidden, Arena *arena);

/* The clauses that apply with these labels and, marked as uncertain, those that turn on something hidden. */
Candidates policy_possible_candidates(const Policy *policy, const Call *call, const Risk *risk,
                                      TextList labels, Hidden hidden, Arena *arena);
