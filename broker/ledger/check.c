/* Gathers the state that a call needs, has it judged, and carries the verdict out. */
#include "broker/ledger/check.h"
#include "broker/store/outcomes.h"

#include "broker/audit/details.h"
#include "broker/ledger/approvals.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/differences.h"
#include "broker/ledger/labels.h"
#include "broker/ledger/parts.h"
#include "broker/ledger/pauses.h"
#include "broker/ledger/requests.h"
#include "broker/ledger/resend.h"
#include "proto/wire/limits.h"

#include <assert.h>

void ledger_prefetch_check(Ledger *ledger, const Plan *plan) {
    const Call *call = plan->call;
    ledger_prefetch_request(ledger, call->request_id, call->is_model ? NO_TEXT : call->tool);
    if (plan->needs_labels || plan->leaves.count)
        ledger_prefetch_labels(ledger, call);
    ledger_prefetch_counters(ledger, plan, &(Digested){call->args});
}

void ledger_prefetch_finish(Ledger *ledger, int64_t event_id) {
    Event check;
    if (store_find_event(ledger->store, event_id, &ledger->arena, &check) && check.request_id.data)
        ledger_prefetch_request(ledger, check.request_id, NO_TEXT);
    ledger_prefetch_reservations(ledger, event_id);
}

static State gather(Ledger *ledger, const Check *check, const Plan *plan, Arguments *args) {
    const Call *call = plan->call;
    State state = {.paused = ledger_is_paused(ledger, call), .labels = call->labels};
    if (state.paused || plan->refusal)
        return state;
    if (!call->is_model)
        state.calls = ledger_count(ledger, call->request_id, call->tool);
    if (plan->needs_labels)
        state.labels = ledger_labels_for_plan(ledger, plan);
    state.origins = ledger_origins(ledger, plan, check->past);
    state.counters = ledger_counters(ledger, plan, &args->real);
    if (may_need_approval(plan, &state, ledger->now, &ledger->arena))
        state.approvals = ledger_approval_state(ledger, check, plan, &args->real);
    /* Grants may belong to the session. */
    if (state.approvals)
        store_depend_on_session(ledger->store, call->session_id);
    return state;
}

/* A search can list so many names that they would push all else out of the row. */
static void add_folders(Details *details, const Value *folders) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    if (!folders || value_to_json_within(&json, folders, MAX_AUDIT_JSON_BYTES / 4))
        details_add(details, "folders", folders);
    else
        details_add_flag(details, "folders_cut", true);
}

static Text describe(Ledger *ledger, const Check *check, const Ruling *ruling, bool masked, bool cut) {
    Arena *arena = &ledger->arena;
    Details details = {0};
    details_add_texts(&details, "tiers", ruling->verdict.tiers, arena);
    details_add_texts(&details, "labels", check->call.labels, arena);
    details_add_texts(&details, "inherited_labels", ruling->inherited_labels, arena);
    details_add_texts(&details, "shadow", verdict_shadows(&ruling->verdict, arena), arena);
    details_add(&details, "would", ruling->enforced);
    details_add_text(&details, "provenance", verdict_provenance(&ruling->verdict, arena));
    details_add_text(&details, "alias", check->call.alias);
    UsedFacts facts = files_used(ruling->plan.files);
    details_add_text(&details, "cwd", facts.cwd);
    details_add_text(&details, "home", facts.home);
    details_add(&details, "links", unless_it_repeats_a_secret(facts.links, &ruling->args));
    add_folders(&details, unless_it_repeats_a_secret(facts.folders, &ruling->args));
    details_add(&details, "parts", ruling->parts);
    details_add(&details, "risk", check->risk);
    details_add(&details, "options", check->options);
    details_add_flag(&details, "approval_asserted", ruling->plan.approval_asserted);
    details_add_text(&details, "approval_named", check->call.approval_id);
    details_add_flag(&details, "approval_unopened", !check->call.open_approval);
    details_add_flag(&details, "prepared", check->call.prepare);
    details_add_flag(&details, "masked", masked);
    details_add_flag(&details, "cut", cut);
    return details_to_json(&details, &ledger->arena);
}

static Event event_of_call(const Call *call, bool allowed) {
    static const char *const TYPES[2][2] = {{"tool.blocked", "tool.executed"},
                                            {"model.blocked", "model.allowed"}};
    Event event = event_of_type(text_of(TYPES[call->is_model][allowed]));
    event.request_id = call->request_id;
    event.session_id = call->session_id;
    event.user_id = call->user_id;
    event.agent_id = call->agent_id;
    event.tool = call->tool;
    event.action = call->action;
    event.resource = call->resource;
    return event;
}

static int64_t log_check(Ledger *ledger, const Check *check, Ruling *ruling, Text answer) {
    const Verdict *verdict = &ruling->verdict;
    Arguments *args = &ruling->args;
    bool cut = false;
    Event event = event_of_call(&check->call, !verdict->code);
    event.resource = args->resource;
    if (verdict->code == CODE_TOOL_NAME_INVALID)
        event.tool = ledger_mask_text(ledger, event.tool);
    event.call_id = check->call_id;
    event.decision = decision_name(code_decision(verdict->code));
    event.code = code_name(verdict->code);
    event.reason = verdict_reason(verdict, &ruling->plan, &ledger->arena);
    event.rule = verdict->cause ? verdict->cause->clause->name : NO_TEXT;
    event.approval_id = verdict->approval ? verdict->approval->id : NO_TEXT;
    event.grant_id = verdict->grant ? verdict->grant->id : NO_TEXT;
    event.actor = verdict->grant ? verdict->grant->granted_by : NO_TEXT;
    event.amount = ruling->plan.risk.amount;
    event.currency = ruling->plan.risk.currency;
    event.count = verdict->count;
    event.args = audit_json(args->redacted.value != args->real.value ? &args->redacted : &args->real, &cut,
                            &ledger->arena);
    event.details = describe(ledger, check, ruling, arguments_are_masked(args), cut);
    if (check->attempt.data)
        ledger_keep_answer(ledger, check, args, answer, &event);
    ledger_log(ledger, &event, check->caller);
    if (!verdict->code)
        recent_secrets_add(&ledger->recent_secrets, event.salt, &args->secrets);
    return event.id;
}

/* Only a call that would open an approval pays for writing its arguments out whole. */
static void open_if_room(Ledger *ledger, const Check *check, Ruling *ruling) {
    Verdict *verdict = &ruling->verdict;
    const ApprovalState *approvals = ruling->state.approvals;
    assert(approvals);
    CLEANUP(buffer_deinit) Buffer json = {0};
    const Value *args = ruling->args.redacted.value;
    ruling->is_too_large = ruling->args.secrets.gave_up || value_count_floats(args) > MAX_APPROVAL_FLOATS ||
                           (args && !value_to_json_within(&json, args, MAX_APPROVAL_JSON_BYTES));
    if (ruling->is_too_large)
        return;
    if (ledger_queue_is_full(ledger, &check->call, approvals->latest, (int64_t)json.size)) {
        verdict->code = CODE_APPROVAL_QUEUE_FULL;
        return;
    }
    if (!check->dry_run)
        verdict->approval = ledger_open_approval(ledger, check, ruling, (Text){json.data, json.size},
                                                 arguments_are_masked(&ruling->args));
}

static Ruling rule_on(Ledger *ledger, const Check *check, Plan plan) {
    Ruling ruling = {.plan = plan, .event_id = NO_NUMBER};
    ruling.args = ledger_mask_call(ledger, &check->call);
    ruling.state = gather(ledger, check, &ruling.plan, &ruling.args);
    TextList labels = ruling.state.labels;
    size_t own = check->call.labels.count;
    if (labels.count > own)
        ruling.inherited_labels = (TextList){labels.items + own, labels.count - own};
    ruling.verdict = decide(&ruling.plan, &ruling.state, ledger->now, &ledger->arena);
    if (check->dry_run || ruling.verdict.code || ruling.verdict.tiers.count)
        ruling.parts = ruling_parts(&ruling, &ledger->active->policy->masking, &ledger->arena);
    ruling.verdict.differences = ledger_differences(ledger, &ruling);
    if (ruling.verdict.opens_approval)
        open_if_room(ledger, check, &ruling);
    return ruling;
}

static const Value *describe_refusal(const Ruling *ruling, Arena *arena) {
    const Verdict *verdict = &ruling->verdict;
    Details *details = arena_new(arena, sizeof *details);
    details_add_text(details, "decision", decision_name(code_decision(verdict->code)));
    details_add_text(details, "code", code_name(verdict->code));
    details_add_text(details, "rule", verdict->cause ? verdict->cause->clause->name : NO_TEXT);
    details_add_text(details, "reason", verdict_reason(verdict, &ruling->plan, arena));
    Value *map = arena_new(arena, sizeof *map);
    *map = (Value){.type = MSGPACK_OBJECT_MAP, .via.map = {details->count, details->members}};
    return map;
}

/* The policy's own verdict is only tried, so it opens and spends nothing. */
static Ruling rule_in_shadow(Ledger *ledger, const Check *check, Plan plan) {
    Check trial = *check;
    trial.dry_run = true;
    Ruling enforced = rule_on(ledger, &trial, plan);
    Ruling ruling = rule_on(ledger, check, plan_in_shadow(ledger->active->policy, plan.call, &ledger->arena));
    if (enforced.verdict.code && !ruling.verdict.code)
        ruling.enforced = describe_refusal(&enforced, &ledger->arena);
    return ruling;
}

Ruling ledger_decide(Ledger *ledger, const Check *check, Plan plan) {
    return ledger->settings.shadow ? rule_in_shadow(ledger, check, plan) : rule_on(ledger, check, plan);
}

void ledger_apply(Ledger *ledger, const Check *check, Ruling *ruling, Text answer) {
    bool allowed = !ruling->verdict.code;
    if (check->dry_run || (allowed && check->call.prepare))
        return;
    if (allowed)
        ledger_spend_consent(ledger, check, ruling);
    ruling->event_id = log_check(ledger, check, ruling, answer);
    if (allowed) {
        ledger_charge(ledger, &ruling->verdict, ruling->state.counters);
        ledger_charge_others(ledger, &ruling->plan, ruling->state.labels);
        ledger_leave_labels(ledger, &check->call, ruling->plan.leaves);
        if (!check->past.store)
            ledger_keep_arguments(ledger, &ruling->plan, ruling->event_id);
    }
}

Ruling ledger_follow_plan(Ledger *ledger, const Check *check, Plan plan) {
    Ruling ruling = ledger_decide(ledger, check, plan);
    ledger_apply(ledger, check, &ruling, NO_TEXT);
    return ruling;
}

/* How many of a request's newest events are searched. A report whose reply was lost is among the very newest.
 */
enum {
    OUTCOME_SEARCH = 20000
};

static CacheKey outcome_key(int64_t call) {
    return (CacheKey){CACHED_OUTCOME, call, TEXT("")};
}

/* A shared store cannot give back the events of the open batch. */
static void note_outcome(Ledger *ledger, int64_t call, LoggedOutcome outcome) {
    bool is_new;
    if (store_is_shared(ledger->store))
        *(LoggedOutcome *)cache_get(&ledger->cache, outcome_key(call), sizeof outcome, &is_new) = outcome;
}

/* The event that another copy of this report has logged, or NO_NUMBER. Either copy may be read first. */
static int64_t find_copy(Ledger *ledger, const Finish *finish) {
    if (!finish->is_resend && !finish->is_abandoned)
        return NO_NUMBER;
    const LoggedOutcome *noted = cache_find(&ledger->cache, outcome_key(finish->event_id));
    LoggedOutcome earlier =
        noted ? *noted : store_find_outcome(ledger->store, finish->event_id, OUTCOME_SEARCH);
    return finish->is_resend || earlier.was_resent ? earlier.id : NO_NUMBER;
}

int64_t ledger_finish(Ledger *ledger, const Finish *finish) {
    Event check;
    if (!store_find_event(ledger->store, finish->event_id, &ledger->arena, &check) ||
        !text_equal(check.decision, decision_name(DECISION_ALLOW)) ||
        (finish->only_own && check.uid != finish->caller.uid))
        return NO_NUMBER;
    int64_t earlier = find_copy(ledger, finish);
    if (earlier != NO_NUMBER)
        return earlier;
    Details details = {0};
    details_add(&details, "ok", &(Value){.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = finish->ok});
    details_add_flag(&details, "resent", finish->is_resend);
    details_add(&details, "duration_ms", finish->duration_ms);
    details_add_flag(&details, "settled",
                     finish->amount != NO_AMOUNT && ledger_correct_charges(ledger, check.id, finish->amount));
    details_add_text(&details, "error", ledger_mask_error(ledger, &check, finish->error));

    Call call = {false,         check.tool,     check.request_id, check.session_id,
                 check.user_id, check.agent_id, check.action,     check.resource};
    Event event = event_of_call(&call, true);
    event.type = text_is(check.type, "model.allowed") ? TEXT("cost.recorded")
                 : finish->ok                         ? TEXT("tool.completed")
                                                      : TEXT("tool.failed");
    event.call_id = check.call_id;
    event.parent_id = check.id;
    event.amount = finish->amount;
    event.currency = finish->amount == NO_AMOUNT ? NO_TEXT : check.currency;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, finish->caller);
    note_outcome(ledger, check.id, (LoggedOutcome){event.id, finish->is_resend});
    return event.id;
}
