#include "broker/decide/decide.h"

#include "broker/decide/consent.h"

/* Explaining takes work, and nobody reads more of it than this. */
enum {
    RETRY_AFTER_RECOUNT_MS = 1000,
    MAX_EXPLAINED = 8
};

static Text why_unfit(const Clause *limit, const Risk *risk, Arena *arena) {
    if (limit->kind != CLAUSE_MAX_AMOUNT || limit->maximum == NO_MAXIMUM)
        return NO_TEXT;
    if (risk->amount == NO_AMOUNT)
        return text_format(arena, "Limit %.*s needs an amount, and the call has none",
                           TEXT_ARGS(limit->name));
    if (limit->currency.data && !text_equal_folded(limit->currency, risk->currency))
        return text_format(arena, "Limit %.*s needs an amount in %.*s", TEXT_ARGS(limit->name),
                           TEXT_ARGS(limit->currency));
    return NO_TEXT;
}

static Text why_not_added(const Clause *limit, Text held, Text given, Arena *arena) {
    if (!held.data || !given.data || text_equal(held, given))
        return NO_TEXT;
    Text none = TEXT("no currency"), one = held.size ? held : given;
    return text_format(arena, "Limit %.*s counts amounts in %.*s here, and cannot add one in %.*s. %s%.*s%s",
                       TEXT_ARGS(limit->name), TEXT_ARGS(held.size ? held : none),
                       TEXT_ARGS(given.size ? given : none),
                       limit->line ? "The policy needs a limit for each currency, as in `when: {currency: "
                                   : "State each cost of a session in one currency, such as ",
                       TEXT_ARGS(one), limit->line ? "}`" : "");
}

static void measure(Finding *finding, const Counter *counter, const Risk *risk, Millis now, Arena *arena) {
    const Clause *limit = finding->clause;
    finding->unfit = text_or(why_unfit(limit, risk, arena), counter->unfit);
    finding->used = counter_used(counter, now);
    finding->maximum = counter_maximum(counter, limit->maximum, now);
    if (limit->kind == CLAUSE_MAX_CALLS) {
        finding->cost = 1;
    } else if (!finding->unfit.data) {
        finding->cost = risk->amount == NO_AMOUNT ? 0 : risk->amount;
        finding->currency = charge_currency(risk->currency, finding->cost, arena);
        finding->unfit = why_not_added(limit, counter_currency(counter, now), finding->currency, arena);
    }
    finding->is_recounting = counter->is_incomplete && !finding->unfit.data && !finding->shadow;
    finding->fires = limit->maximum != NO_MAXIMUM &&
                     (finding->unfit.data || finding->is_recounting || finding->maximum == 0 ||
                      amount_add(finding->used, finding->cost) > finding->maximum);
}

/* The limit on a session's cost is the worker's own, and on no line of the file. */
static Finding finding_of(const Plan *plan, size_t candidate) {
    const Clause *clause = plan->candidates.items[candidate].clause;
    return (Finding){.clause = clause,
                     .candidate = candidate,
                     .fires = true,
                     .shadow = clause->shadow || (plan->shadow && clause->line)};
}

static void find_clauses(Verdict *verdict, const Plan *plan, const State *state, Millis now, Arena *arena) {
    verdict->findings = arena_new(arena, plan->candidates.count * sizeof *verdict->findings);
    /* Shadow clauses have their own share, so that they cannot change an answer by using it up. */
    Work binding = {WORK_ON_LABELS}, shadow = {WORK_ON_LABELS};
    for (size_t i = 0, explained = 0; i < plan->candidates.count; i++) {
        const Candidate *candidate = &plan->candidates.items[i];
        if (!candidate_applies(candidate, state->labels, state->origins,
                               candidate->clause->shadow ? &shadow : &binding))
            continue;
        Finding *finding = &verdict->findings[verdict->finding_count++];
        *finding = finding_of(plan, i);
        if (explained < MAX_EXPLAINED && (candidate->when_asks || candidate->unless_asks)) {
            finding->provenance = candidate_provenance(candidate, state->origins, arena);
            explained++;
        }
        if (candidate->clause->kind != CLAUSE_RULE)
            measure(finding, state->counters[i], &plan->risk, now, arena);
    }
}

static bool binds(const Finding *finding) {
    return finding->fires && !finding->shadow;
}

static Code judge_risk(Verdict *verdict, const Plan *plan) {
    if (plan->risk.unusable.data && !plan->shadow)
        return CODE_RISK_INVALID;
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (binds(&verdict->findings[i]) && verdict->findings[i].unfit.data) {
            verdict->cause = &verdict->findings[i];
            return CODE_RISK_INVALID;
        }
    return CODE_NONE;
}

/*
 * The findings list rules before limits, so a rule's denial is found first, as the order of steps requires.
 */
static Code judge_denials(Verdict *verdict, const Plan *plan, const State *state, Millis now) {
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const Finding *finding = &verdict->findings[i];
        if (!binds(finding) ||
            (finding->clause->then != THEN_DENY && !plan->call->is_model && !finding->is_recounting))
            continue;
        verdict->cause = finding;
        if (finding->clause->kind == CLAUSE_RULE)
            return CODE_RULE_DENIED;
        verdict->retry_after = finding->is_recounting
                                   ? RETRY_AFTER_RECOUNT_MS
                                   : counter_wait(state->counters[finding->candidate], finding->cost,
                                                  finding->clause->maximum, now);
        return CODE_LIMIT_EXCEEDED;
    }
    return CODE_NONE;
}

static void find_tiers(Verdict *verdict, const Plan *plan, Arena *arena) {
    size_t count = plan->listed_for_approval;
    for (size_t i = 0; i < verdict->finding_count; i++)
        count += binds(&verdict->findings[i]);
    if (!count)
        return;
    Tier *terms = arena_new(arena, count * sizeof *terms), *next = terms;
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (binds(&verdict->findings[i])) {
            if (next == terms)
                verdict->cause = &verdict->findings[i];
            *next++ = verdict->findings[i].clause->tier;
        }
    if (plan->listed_for_approval)
        *next = (Tier){.name = TEXT(REQUIRE_APPROVAL_TIER), .quorum = 1};
    Text *names = arena_new(arena, count * sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = terms[i].name;
    verdict->terms = (Tiers){terms, count};
    verdict->tiers = (TextList){names, count};
}

static Code judge(Verdict *verdict, const Plan *plan, const State *state, Millis now, Arena *arena) {
    if (plan->refusal == CODE_TOOL_NAME_INVALID)
        return plan->refusal;
    if (state->paused)
        return CODE_PAUSED;
    if (plan->refusal)
        return plan->refusal;

    Code code;
    find_clauses(verdict, plan, state, now, arena);
    if ((code = judge_risk(verdict, plan)) || (code = judge_denials(verdict, plan, state, now)))
        return code;
    find_tiers(verdict, plan, arena);
    if (verdict->tiers.count && (code = judge_consent(verdict, plan, state)))
        return code;

    verdict->cause = NULL;
    if (state->calls < plan->max_calls)
        return CODE_NONE;
    verdict->approval = NULL;
    verdict->grant = NULL;
    return CODE_MAX_CALLS_EXCEEDED;
}

bool may_need_approval(const Plan *plan, const State *state, Millis now, Arena *arena) {
    if (state->paused || plan->refusal || plan->call->is_model)
        return false;
    for (size_t i = 0; i < plan->candidates.count; i++) {
        Finding finding = finding_of(plan, i);
        if (finding.clause->then == THEN_DENY)
            continue;
        if (finding.clause->kind != CLAUSE_RULE)
            measure(&finding, state->counters[i], &plan->risk, now, arena);
        if (binds(&finding))
            return true;
    }
    return plan->listed_for_approval;
}

Verdict decide(const Plan *plan, const State *state, Millis now, Arena *arena) {
    Verdict verdict = {.retry_after = NO_NUMBER, .count = NO_NUMBER};
    verdict.code = judge(&verdict, plan, state, now, arena);
    if (!verdict.code && !plan->call->is_model)
        verdict.count = state->calls + 1;
    return verdict;
}
