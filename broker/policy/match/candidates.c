/* Which rules and limits a call meets. */
#include "broker/policy/index.h"

typedef struct Inquiry {
    const Call *call;
    const Risk *risk;
    /* Kept apart, so that huge arguments cannot blur whom and what a clause is for. */
    Work on_names;
    Inspection on_arguments;
} Inquiry;

static bool holds_but_for_labels(const Condition *condition, Inquiry *inquiry) {
    return condition_holds_for_call(condition, inquiry->call, inquiry->risk, &inquiry->on_names) &&
           condition_holds_for_args(condition, inquiry->call->args, &inquiry->on_arguments);
}

/* Has no clause if no labels could make it apply. */
static Candidate consider(const Clause *clause, Inquiry *inquiry) {
    if (clause_is_on_models(clause) != inquiry->call->is_model ||
        (clause->when && !holds_but_for_labels(clause->when, inquiry)))
        return (Candidate){0};
    bool unless_holds = clause->unless && holds_but_for_labels(clause->unless, inquiry);
    if (unless_holds && !clause->unless->labels.count)
        return (Candidate){0};
    return (Candidate){
        .clause = clause,
        .needs_labels = unless_holds || (clause->when && clause->when->labels.count),
        .unless_holds = unless_holds,
    };
}

static Candidates without_gaps(Candidate *items, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (items[i].clause)
            items[kept++] = items[i];
    return (Candidates){items, kept};
}

Selection policy_select_clauses(const Policy *policy, const Call *call, Arena *arena) {
    const PolicyIndex *index = policy->index;
    return pattern_index_select_either(call->is_model ? &index->clauses_by_model : &index->clauses_by_tool,
                                       call->tool, call->alias, arena);
}

Candidates policy_candidates(const Policy *policy, const Call *call, const Risk *risk, Files *files,
                             Arena *arena) {
    Selection selection = policy_select_clauses(policy, call, arena);
    if (!selection.count)
        return (Candidates){0};

    Candidate *items = arena_new(arena, selection.count * sizeof *items);
    Inquiry inquiry = {.call = call, .risk = risk, .on_arguments = {{WORK_ON_ARGUMENTS}, files, arena}};
    /* Shadow clauses go last: work that they used up could otherwise change an answer. */
    for (int shadow = 0; shadow <= 1; shadow++) {
        inquiry.on_names.left = WORK_ON_NAMES;
        for (size_t i = 0; i < selection.count; i++)
            if (policy->clauses[selection.entries[i]].shadow == shadow)
                items[i] = consider(&policy->clauses[selection.entries[i]], &inquiry);
    }
    return without_gaps(items, selection.count);
}

bool candidate_applies(const Candidate *candidate, TextList labels, Work *work) {
    const Clause *clause = candidate->clause;
    if (clause->when && !condition_holds_for_labels(clause->when, labels, work))
        return false;
    return !candidate->unless_holds || !condition_holds_for_labels(clause->unless, labels, work);
}
