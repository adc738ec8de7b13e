/* A verdict in words. */
#pragma once

#include "broker/decide/decide.h"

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
/* For the model: what happened, and whether to retry. */
Text verdict_message(const Verdict *verdict, const Plan *plan, Text reason, Arena *arena);
/* "step_up" if any of its tiers asks the call's own user, and "approval" if not. */
Text verdict_requirement(const Verdict *verdict);
/* The names of the shadow rules and limits that would have refused or held the call. */
TextList verdict_shadows(const Verdict *verdict, Arena *arena);
/* Where the arguments came from that made a rule or limit fire. Absent if none asked. */
Text verdict_provenance(const Verdict *verdict, Arena *arena);
/* For approvers: why each of its tiers holds the call, and where these links (or NULL) lead. */
Text verdict_grounds(const Verdict *verdict, const Value *links, Arena *arena);
/* Those grounds, up to the first link. */
Text grounds_without_links(Text grounds);

/* "calls" or "amount". */
const char *limit_kind(const Clause *limit);
