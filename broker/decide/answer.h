/* A verdict in words, and as the result of `check`. */
#pragma once

#include "broker/decide/decide.h"
#include "proto/wire/pack.h"

typedef enum Decision {
    DECISION_ALLOW,
    DECISION_DENY,
    DECISION_ESCALATE,
    DECISION_COUNT,
} Decision;

Decision code_decision(Code code);
Step code_step(Code code);
/* CODE_NONE has no name. */
Text code_name(Code code);
Text decision_name(Decision decision);

/* For operators. Absent for an allow. */
Text verdict_reason(const Verdict *verdict, const Plan *plan, Arena *arena);
/* The names of the shadow rules and limits that would have refused or held the call. */
TextList verdict_shadows(const Verdict *verdict, Arena *arena);
/* For approvers: why each of its tiers holds the call. */
Text verdict_grounds(const Verdict *verdict, Arena *arena);

/* Adds all of the result but the event's id. */
void answer_pack(Group *result, const Verdict *verdict, const Plan *plan, Arena *arena);
/* Adds a dry run's account of the steps, rules and limits. */
void explanation_pack(Group *result, const Verdict *verdict, const Plan *plan, const Policy *policy);

/* "calls" or "amount". */
const char *limit_kind(const Clause *limit);
/* A number of calls or an amount, whichever the limit counts. */
Value limit_quantity(const Clause *limit, int64_t quantity);
/* Adds what the policy says of a rule or limit. */
void clause_pack(Group *map, const Clause *clause);
