/* A policy file, then a line of %%, then a call's arguments. It is refused by its name, or can judge the
 * call. */
#include "broker/policy/policy.h"

#include "tests/fuzz/fuzz.h"

static void judge(const Policy *policy, const Call *call, Arena *arena) {
    TextList leaves = {0};
    policy_permits(policy, call);
    Risk risk = policy_assess(policy, call, arena, &leaves);
    MUST(risk.amount == NO_AMOUNT || (risk.amount >= 0 && risk.amount <= AMOUNT_MAX));

    Candidates candidates = policy_candidates(policy, call, &risk, files_new(call, arena), arena);
    const Clause *earliest = policy->clauses;
    for (size_t i = 0; i < candidates.count; i++) {
        const Candidate *candidate = &candidates.items[i];
        MUST(candidate->clause >= earliest && candidate->clause < policy->clauses + policy->clause_count);
        earliest = candidate->clause + 1;
        if (candidate->when_asks || candidate->unless_asks)
            continue;
        bool applies = candidate_applies(candidate, leaves, NULL, &(Work){WORK_ON_LABELS});
        MUST(candidate->needs_labels ||
             applies == candidate_applies(candidate, call->labels, NULL, &(Work){WORK_ON_LABELS}));
    }
}

static void use(const Policy *policy, const Value *args, Arena *arena) {
    Call call = {.tool = TEXT("pay"),
                 .request_id = TEXT("r"),
                 .agent_id = TEXT("billing"),
                 .action = TEXT("execute"),
                 .resource = TEXT("tool:pay"),
                 .args = args,
                 .risk = {.amount = 5 * AMOUNT_UNIT, .currency = TEXT("USD")}};
    judge(policy, &call, arena);
    call.is_model = true;
    judge(policy, &call, arena);
    const Value *masked = mask_value(&policy->masking, args, NULL, arena);
    MUST(!masked == !args);
}

void fuzz(Text input, Arena *arena) {
    Fault fault;
    Policy *policy = policy_parse("FILE", take_until(&input, "\n%%\n"), &fault);
    if (!policy) {
        MUST(fault.code == FAULT_POLICY_INVALID && text_starts_with(text_of(fault.message), TEXT("FILE:")));
        return;
    }
    MUST(text_is_utf8(policy->source));
    for (size_t i = 0; i < policy->clause_count; i++)
        MUST(policy->clauses[i].name.size && text_is_utf8(policy->clauses[i].name) &&
             policy->clauses[i].maximum >= 0);
    Value args;
    bool has_args = value_from_json(input, arena, &args, &fault) && !value_canonicalize(&args);
    use(policy, has_args ? &args : NULL, arena);
    policy_free(policy);
}
