#include "broker/policy/match/hidden.h"

#include "broker/policy/index.h"
#include "broker/policy/match/pattern.h"

typedef struct Inquiry {
    const Call *call;
    const Risk *risk;
    TextList labels;
    Hidden hidden;
    Inspection *inspection;
} Inquiry;

static bool is_hidden(const ArgumentPath *path, const Call *call, Hidden hidden) {
    return path->count &&
           (hidden == HIDDEN_ALL || (hidden == HIDDEN_MASKED && argument_is_masked(path, call->args)));
}

bool policy_risk_is_hidden(const Policy *policy, const Call *call, Hidden hidden, Arena *arena) {
    ToolEntry entry =
        call->is_model ? (ToolEntry){0} : policy_tool_entry(policy, call->tool, call->alias, arena);
    return is_hidden(&entry.amount_arg, call, hidden) || is_hidden(&entry.currency_arg, call, hidden);
}

static Truth condition_truth(const Condition *condition, const Inquiry *inquiry) {
    bool resource_is_hidden = condition->resources.count && text_has_mask(inquiry->call->resource);
    Condition visible = *condition;
    if (resource_is_hidden)
        visible.resources = (TextList){0};
    if (!condition_holds_for_call(&visible, inquiry->call, inquiry->risk, &inquiry->inspection->work) ||
        !condition_holds_for_labels(condition, inquiry->labels, &inquiry->inspection->work))
        return TRUTH_NO;
    Truth truth = resource_is_hidden ? TRUTH_UNCLEAR : TRUTH_YES;
    inquiry->inspection->questions = NULL;
    for (size_t i = 0; i < condition->arg_count; i++) {
        const ArgumentTest *test = &condition->args[i];
        if (is_hidden(&test->path, inquiry->call, inquiry->hidden))
            truth = TRUTH_UNCLEAR;
        else if (!argument_test_holds(test, inquiry->call->args, condition->side, inquiry->inspection))
            return TRUTH_NO;
    }
    if (condition_tests_files(condition) &&
        files_are_masked(inquiry->inspection, inquiry->hidden == HIDDEN_ALL))
        return TRUTH_UNCLEAR;
    return condition_holds_for_files(condition, inquiry->inspection) ? truth : TRUTH_NO;
}

/* Has no clause if it cannot apply. */
static Candidate consider(const Clause *clause, const Inquiry *inquiry) {
    Candidate candidate = {.clause = clause};
    Truth when = clause->when ? condition_truth(clause->when, inquiry) : TRUTH_YES;
    if (when == TRUTH_NO)
        return (Candidate){0};
    candidate.when_asks = clause->when ? inquiry->inspection->questions : NULL;
    Truth unless = clause->unless ? condition_truth(clause->unless, inquiry) : TRUTH_NO;
    candidate.unless_holds = unless == TRUTH_YES;
    candidate.unless_asks = candidate.unless_holds ? inquiry->inspection->questions : NULL;
    candidate.uncertain = when == TRUTH_UNCLEAR || unless == TRUTH_UNCLEAR;
    return candidate.unless_holds && !candidate.unless_asks ? (Candidate){0} : candidate;
}

static Inspection inspection_of(const Policy *policy, const Call *call, Arena *arena) {
    return (Inspection){
        {WORK_ON_NAMES + WORK_ON_ARGUMENTS}, files_new(call, arena), arena, .policy = policy, .call = call};
}

Candidates policy_possible_candidates(const Policy *policy, const Call *call, const Risk *risk,
                                      TextList labels, Hidden hidden, Arena *arena) {
    Inspection inspection = inspection_of(policy, call, arena);
    Inquiry inquiry = {call, risk, labels, hidden, &inspection};
    Selection selection = policy_select_clauses(policy, call, arena);
    Candidate *items = arena_new(arena, selection.count * sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < selection.count; i++) {
        const Clause *clause = &policy->clauses[selection.entries[i]];
        items[count] =
            clause_is_on_models(clause) == call->is_model ? consider(clause, &inquiry) : (Candidate){0};
        count += items[count].clause != NULL;
    }
    return (Candidates){items, count};
}

bool clause_may_concern(const Clause *clause, const Call *call) {
    TextList tools = clause->when ? clause->when->tools : (TextList){0};
    return clause_is_on_models(clause) == call->is_model &&
           (!tools.count || patterns_restrict(tools, call->tool) || patterns_restrict(tools, call->alias));
}

bool clause_may_apply(const Policy *policy, const Clause *clause, const Call *call, const Risk *risk,
                      TextList labels, Hidden hidden, Arena *arena) {
    Inspection inspection = inspection_of(policy, call, arena);
    return consider(clause, &(Inquiry){call, risk, labels, hidden, &inspection}).clause;
}
