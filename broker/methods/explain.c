#include "broker/methods/answer.h"

static const struct {
    const char *name;
    bool for_models;
} STEPS[] = {
    [STEP_NAME] = {"name"},           [STEP_PAUSE] = {"pause", true},       [STEP_ALLOW] = {"allow"},
    [STEP_DENY] = {"deny"},           [STEP_PERMISSIONS] = {"permissions"}, [STEP_RISK] = {"risk", true},
    [STEP_RULES] = {"rules"},         [STEP_LIMITS] = {"limits", true},     [STEP_APPROVAL] = {"approval"},
    [STEP_MAX_CALLS] = {"max_calls"},
};

/* Where the policy file says what refused the call, or 0 if it does not. */
static unsigned deciding_line(const Verdict *verdict, const Plan *plan, const Policy *policy) {
    if (verdict->cause)
        return verdict->cause->clause->line;
    if (code_step(verdict->code) == STEP_APPROVAL)
        return call_is_listed(plan->call, policy->require_approval) ? policy->lines.require_approval : 0;
    if (verdict->code == CODE_MAX_CALLS_EXCEEDED)
        return plan->max_calls_line;
    return verdict->code == plan->refusal ? plan->line : 0;
}

static void pack_steps(Buffer *out, const Verdict *verdict, const Plan *plan, const Policy *policy) {
    Step refused = code_step(verdict->code), last = refused ? refused : STEP_MAX_CALLS;
    unsigned line = deciding_line(verdict, plan, policy);
    Group steps = group_begin_array(out);
    for (Step step = STEP_NAME; step <= last; step++) {
        if (plan->call->is_model && !STEPS[step].for_models && step != refused)
            continue;
        Group map = group_begin_map(group_item(&steps));
        group_integer(&map, "step", step);
        group_string(&map, "name", STEPS[step].name);
        group_string(&map, "outcome", step == refused ? "refused" : "passed");
        if (step == refused && verdict->cause)
            group_text(&map, "rule", verdict->cause->clause->name);
        if (step == refused && line)
            group_integer(&map, "line", line);
        group_end(&map);
    }
    group_end(&steps);
}

void clause_pack(Group *map, const Clause *clause, int64_t maximum) {
    group_text(map, "name", clause->name);
    if (clause->line)
        group_integer(map, "line", clause->line);
    group_string(map, "then", THEN_NAMES[clause->then]);
    group_bool(map, "shadow", clause->shadow);
    if (clause->kind == CLAUSE_RULE)
        return;
    group_string(map, "kind", limit_kind(clause));
    group_quantity(map, "max", clause, maximum);
    group_text(map, "currency", clause->currency);
    if (clause->window)
        group_integer(map, "window_ms", clause->window);
}

void findings_pack(Buffer *out, const Verdict *verdict, bool rules) {
    Group list = group_begin_array(out);
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const Finding *finding = &verdict->findings[i];
        const Clause *clause = finding->clause;
        if ((clause->kind == CLAUSE_RULE) != rules || (!rules && clause->maximum == NO_MAXIMUM))
            continue;
        Group map = group_begin_map(group_item(&list));
        clause_pack(&map, clause, finding->maximum);
        group_text(&map, "provenance", finding->provenance);
        if (!rules) {
            group_quantity(&map, "used", clause, finding->used);
            group_quantity(&map, "left", clause,
                           finding->used < finding->maximum ? finding->maximum - finding->used : 0);
            int64_t after = amount_add(finding->used, finding->cost);
            group_quantity(&map, "left_after", clause,
                           after < finding->maximum ? finding->maximum - after : 0);
            group_bool(&map, "exceeded", finding->fires);
        }
        group_end(&map);
    }
    group_end(&list);
}

void explanation_pack(Group *result, const Verdict *verdict, const Plan *plan, const Value *parts,
                      const Policy *policy) {
    Group explain = group_begin_map(group_key(result, "explain"));
    pack_steps(group_key(&explain, "steps"), verdict, plan, policy);
    findings_pack(group_key(&explain, "rules"), verdict, true);
    findings_pack(group_key(&explain, "limits"), verdict, false);
    group_value(&explain, "parts", parts);
    group_end(&explain);
}
