/* The approval step of decide(): what lets a call with tiers go, or who is asked. */
#pragma once

#include "broker/decide/decide.h"

/* The verdict has its tiers. Sets its approval or grant, or that an approval is to be opened. */
Code judge_consent(Verdict *verdict, const Plan *plan, const State *state);
