#include "broker/methods/recorded.h"

#include "broker/audit/details.h"
#include "broker/ledger/labels.h"
#include "broker/ledger/requests.h"
#include "broker/methods/calls.h"
#include "broker/policy/match/argument.h"
#include "broker/policy/match/hidden.h"

static msgpack_object_kv param(const char *key, Value value) {
    return (msgpack_object_kv){value_of_text(text_of(key)), value};
}

static msgpack_object_kv param_from(const Value *details, const char *key) {
    const Value *value = value_get(details, key);
    return param(key, value ? *value : value_of_text(NO_TEXT));
}

static const Value *map_in(const Value *details, const char *key) {
    const Value *value = value_get(details, key);
    return value_is(value, MSGPACK_OBJECT_MAP) ? value : NULL;
}

static bool read_check(Recorded *recorded, Arena *arena) {
    const Event *event = recorded->event;
    msgpack_object_kv members[] = {
        param(text_starts_with(event->type, TEXT("model.")) ? "model" : "tool", value_of_text(event->tool)),
        param("request_id", value_of_text(event->request_id)),
        param("session_id", value_of_text(event->session_id)),
        param("user_id", value_of_text(event->user_id)),
        param("agent_id", value_of_text(event->agent_id)),
        param("action", value_of_text(event->action)),
        param("resource", value_of_text(event->resource)),
        param_from(recorded->details, "alias"),
        param_from(recorded->details, "cwd"),
        param_from(recorded->details, "home"),
        param_from(recorded->details, "risk"),
        param_from(recorded->details, "labels"),
        param_from(recorded->details, "options"),
    };
    Fault fault = {0};
    Value map = {.type = MSGPACK_OBJECT_MAP, .via.map = {COUNT_OF(members), members}};
    Params params = {.map = &map, .prefix = "", .arena = arena, .fault = &fault};
    recorded->check = check_read(&params, (Caller){event->pid, event->uid});
    recorded->check.call.files.links = map_in(recorded->details, "links");
    recorded->check.call.files.folders = map_in(recorded->details, "folders");
    /* These two point into this function's locals, and are needed only to write a new audit row. */
    recorded->check.risk = recorded->check.options = NULL;
    return params_close(&params);
}

static const Value *kept(Value value, Arena *arena) {
    return memcpy(arena_new(arena, sizeof value), &value, sizeof value);
}

Recorded recorded_call(const Event *event, Arena *arena) {
    Recorded recorded = {.event = event, .details = audit_value(event->details, arena)};
    recorded.incomplete =
        !read_check(&recorded, arena) || !recorded.details || value_get(recorded.details, "$cut");
    const Value *args = audit_value(event->args, arena);
    recorded.masked = value_is_true(value_get(recorded.details, "masked"));
    recorded.check.call_id = event->call_id;
    recorded.check.call.prepare = value_is_true(value_get(recorded.details, "prepared"));
    recorded.cut = value_is_true(value_get(recorded.details, "cut")) ||
                   value_get(recorded.details, "folders_cut") || (event->args.data && !args);
    /* Cut arguments still hold a digest of the whole, so they still tell one call from another. */
    recorded.check.call.args = recorded.cut ? kept(value_of_text(event->args), arena) : args;
    return recorded;
}

static bool row_names(const Recorded *recorded, const Clause *clause, Arena *arena) {
    return text_equal(recorded->event->rule, clause->name) ||
           text_list_has(value_texts(value_get(recorded->details, "tiers"), arena), clause->name);
}

/*
 * Masking can make different arguments look the same, and so put them on one counter. That count may be too
 * high, so a replay can trust it only while it stays within the limit.
 */
static bool may_be_miscounted(Ledger *ledger, const Recorded *recorded, Plan plan,
                              const Candidate *candidate) {
    const Clause *limit = candidate->clause;
    bool is_hidden = recorded->masked && limit->per & 1U << PER_ARGS;
    for (size_t i = 0; i < limit->per_arg_count; i++)
        is_hidden |= recorded->cut || argument_is_masked(&limit->per_args[i], recorded->check.call.args);
    if (!is_hidden)
        return false;
    Check trial = recorded->check;
    trial.dry_run = true;
    plan.candidates = (Candidates){candidate, 1};
    Verdict verdict = ledger_follow_plan(ledger, &trial, plan).verdict;
    return row_names(recorded, candidate->clause, &ledger->arena) ||
           (verdict.finding_count && verdict.findings[0].fires);
}

/* Makes a stand-in rule that always does what the clause did to the recorded call. */
static const Clause *echo_of(const Clause *clause, Arena *arena) {
    Clause *echo = arena_new(arena, sizeof *echo);
    *echo = (Clause){.kind = CLAUSE_RULE, .name = clause->name, .then = clause->then, .tier = clause->tier};
    return echo;
}

static void follow_row(Ledger *ledger, const Recorded *recorded, Candidates possible,
                       Reconstruction *result) {
    Arena *arena = &ledger->arena;
    Candidate *items = arena_new(arena, (possible.count + 1) * sizeof *items);
    Text *doubts = arena_new(arena, possible.count * sizeof *doubts);
    size_t count = 0, doubt_count = 0;
    for (const Candidate *candidate = possible.items; candidate < possible.items + possible.count;
         candidate++) {
        const Clause *clause = candidate->clause;
        if (!candidate->uncertain && !may_be_miscounted(ledger, recorded, result->plan, candidate)) {
            items[count++] = *candidate;
        } else if (!clause->shadow) {
            doubts[doubt_count++] = clause->name;
            if (row_names(recorded, clause, arena))
                items[count++].clause = echo_of(clause, arena);
        }
    }
    /*
     * plan_call() ends a model call's candidates with the session's cost, which is on no line of the policy.
     */
    Candidates matched = result->plan.candidates;
    if (matched.count && !matched.items[matched.count - 1].clause->line)
        items[count++] = matched.items[matched.count - 1];
    result->plan.candidates = (Candidates){items, count};
    result->doubts = (TextList){doubts, doubt_count};
}

/* An approval is bound to the real arguments. Its id stands in for them, since it tells such calls apart. */
static void bind_by_approval(Recorded *recorded, Arena *arena) {
    const Event *event = recorded->event;
    if (!recorded->masked || !event->approval_id.data)
        return;
    bool is_another = text_equal(event->code, code_name(CODE_APPROVAL_MISMATCH));
    recorded->check.call.args = kept(value_of_text(is_another ? event->code : event->approval_id), arena);
}

Reconstruction recorded_plan(Ledger *ledger, Recorded *recorded) {
    const Policy *policy = ledger->active->policy;
    const Call *call = &recorded->check.call;
    Arena *arena = &ledger->arena;
    Reconstruction result = {.plan = plan_call(policy, call, arena)};
    if (result.plan.refusal || !(recorded->masked || recorded->cut))
        return result;

    Hidden hidden = recorded->cut ? HIDDEN_ALL : HIDDEN_MASKED;
    Risk *risk = &result.plan.risk;
    if ((result.risk_is_hidden = policy_risk_is_hidden(policy, call, hidden, arena))) {
        risk->amount = recorded->event->amount;
        risk->currency = recorded->event->currency;
        risk->unusable = text_equal(recorded->event->code, code_name(CODE_RISK_INVALID))
                             ? recorded->event->reason
                             : NO_TEXT;
    }
    result.plan.needs_labels = true;
    TextList labels = ledger_labels(ledger, call);
    follow_row(ledger, recorded, policy_possible_candidates(policy, call, risk, labels, hidden, arena),
               &result);
    bind_by_approval(recorded, arena);
    return result;
}
