/* Finds the rules and limits that apply to a call. */
#include "broker/policy/index.h"

typedef struct Inquiry {
    const Call *call;
    const Risk *risk;
    /*
     * A separate budget, so that huge arguments cannot use up the work needed to match tools, agents and
     * users.
     */
    Work on_names;
    Inspection on_arguments;
} Inquiry;

static bool holds_but_for_state(const Condition *condition, Inquiry *inquiry, const Questions **asks) {
    bool holds = condition_holds_for_call(condition, inquiry->call, inquiry->risk, &inquiry->on_names) &&
                 condition_holds_for_args(condition, inquiry->call->args, &inquiry->on_arguments);
    *asks = holds ? inquiry->on_arguments.questions : NULL;
    return holds;
}

/* Has no clause if no labels or observations could make it apply. */
static Candidate consider(const Clause *clause, Inquiry *inquiry) {
    Candidate candidate = {.clause = clause};
    inquiry->on_arguments.decider = (Decider){0};
    if (clause_is_on_models(clause) != inquiry->call->is_model ||
        (clause->when && !holds_but_for_state(clause->when, inquiry, &candidate.when_asks)))
        return (Candidate){0};
    candidate.unless_holds =
        clause->unless && holds_but_for_state(clause->unless, inquiry, &candidate.unless_asks);
    bool unless_has_labels = candidate.unless_holds && clause->unless->labels.count;
    if (candidate.unless_holds && !unless_has_labels && !candidate.unless_asks)
        return (Candidate){0};
    candidate.decider = inquiry->on_arguments.decider;
    candidate.needs_labels = unless_has_labels || (clause->when && clause->when->labels.count);
    return candidate;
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
    Inquiry inquiry = {.call = call,
                       .risk = risk,
                       .on_arguments = {{WORK_ON_ARGUMENTS}, files, arena, .policy = policy, .call = call}};
    /*
     * Shadow clauses are judged last. Otherwise they could use up work that a real one needs, and change an
     * answer.
     */
    for (int shadow = 0; shadow <= 1; shadow++) {
        inquiry.on_names.left = WORK_ON_NAMES;
        for (size_t i = 0; i < selection.count; i++)
            if (policy->clauses[selection.entries[i]].shadow == shadow)
                items[i] = consider(&policy->clauses[selection.entries[i]], &inquiry);
    }
    Candidates candidates = without_gaps(items, selection.count);
    candidates.examined = inquiry.on_arguments.examined;
    return candidates;
}

bool candidate_applies(const Candidate *candidate, TextList labels, const Origins *origins, Work *work) {
    const Clause *clause = candidate->clause;
    if (clause->when && !(condition_holds_for_labels(clause->when, labels, work) &&
                          questions_hold(candidate->when_asks, origins, work)))
        return false;
    return !(candidate->unless_holds && condition_holds_for_labels(clause->unless, labels, work) &&
             questions_hold(candidate->unless_asks, origins, work));
}

Text candidate_provenance(const Candidate *candidate, const Origins *origins, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer words = {0};
    questions_explain(&words, candidate->when_asks, origins);
    questions_explain(&words, candidate->unless_asks, origins);
    return words.size ? text_copy(arena, buffer_text(&words)) : NO_TEXT;
}
