/* A verdict as the result of `check`. */
#pragma once

#include "broker/decide/answer.h"
#include "broker/ledger/ledger.h"
#include "proto/wire/pack.h"

/* Adds all of the result but the event's id. */
void answer_pack(Group *result, const Verdict *verdict, const Plan *plan, Arena *arena);
/* The result so far, for a resend. Absent if it is only a decision and a count, which the audit row holds. */
Text answer_to_keep(const Group *result, const Verdict *verdict, Arena *arena);
/* Adds the whole result of a resend, from the event of the first attempt. */
void answer_repeat(Group *result, const Event *first, Arena *arena);
/* Adds a dry run's account of the steps, rules and limits. */
void explanation_pack(Group *result, const Verdict *verdict, const Plan *plan, const Value *parts,
                      const Policy *policy);

/* The rules that apply to the call, or the limits, with what it would leave of each. */
void findings_pack(Buffer *out, const Verdict *verdict, bool rules);
/* Adds what the policy says of a rule or limit. */
void clause_pack(Group *map, const Clause *clause, int64_t maximum);
/* Adds a number of calls or an amount, whichever the limit counts. */
void group_quantity(Group *map, const char *key, const Clause *limit, int64_t quantity);
