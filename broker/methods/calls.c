/* What workers say: check, finish and record. */
#include "broker/methods/calls.h"

#include "broker/audit/details.h"
#include "broker/ledger/agents.h"
#include "broker/ledger/attempts.h"
#include "broker/ledger/resend.h"
#include "broker/methods/answer.h"
#include "broker/methods/files.h"
#include "broker/methods/methods.h"
#include "proto/wire/limits.h"

enum {
    MAX_LABELS = 256
};

static Risk read_risk(Params *outer) {
    Params params = params_within(outer, "risk", "risk.");
    Risk risk = {.amount = NO_AMOUNT};
    if (!params.map)
        return risk;
    const Value *amount = params_value(&params, "amount");
    const char *problem = amount ? amount_from_value(amount, &risk.amount) : NULL;
    if (problem)
        risk.unusable = text_format(params.arena, "The amount %s", problem);
    risk.currency = params_id(&params, "currency");
    risk.data_class = params_id(&params, "data_class");
    if (params_value(&params, "irreversible"))
        risk.irreversible = params_flag(&params, "irreversible", false) ? STATED_TRUE : STATED_FALSE;
    params_close(&params);
    return risk;
}

static TextList read_flag_or_patterns(Params *params, const char *key) {
    static const Text EVERY_TOOL = {"*", 1};
    const Value *value = params_value(params, key);
    return value_is(value, MSGPACK_OBJECT_BOOLEAN) ? (TextList){&EVERY_TOOL, value_is_true(value)}
                                                   : params_ids(params, key);
}

static Options read_options(Params *outer) {
    Params params = params_within(outer, "options", "options.");
    Options options = {.max_calls_per_request = NO_MAXIMUM, .max_cost_per_session = NO_MAXIMUM};
    if (!params.map)
        return options;
    options.allow = params_ids(&params, "allow");
    options.deny = params_ids(&params, "deny");
    options.require_approval = read_flag_or_patterns(&params, "require_approval");
    options.approved = params_flag(&params, "approved", false);
    options.max_calls_per_request = params_number(&params, "max_calls_per_request", 0, INT64_MAX, NO_MAXIMUM);
    options.max_cost_per_session = params_amount(&params, "max_cost_per_session", NO_MAXIMUM);
    params_close(&params);
    return options;
}

/* Any name gets a decision and a row. What is kept of a monstrous one is still no valid name. */
static Text storable_name(Text name, Arena *arena) {
    name = text_cut(name, MAX_ID_BYTES);
    if (!name.data || !memchr(name.data, '\0', name.size))
        return name;
    CLEANUP(buffer_deinit) Buffer quoted = {0};
    text_to_json(&quoted, name);
    return text_copy(arena, buffer_text(&quoted));
}

static Text prefixed(Text prefix, Text name, Arena *arena) {
    char *whole = arena_new(arena, prefix.size + name.size + 1);
    memcpy(mempcpy(whole, prefix.data, prefix.size), text_or(name, TEXT("")).data, name.size);
    return (Text){whole, prefix.size + name.size};
}

static void read_subject(Params *params, Call *call) {
    Text tool = storable_name(params_text(params, "tool"), params->arena), model = params_id(params, "model");
    if (!tool.data == !model.data)
        params_refuse(params, "tool",
                      tool.data ? "and `model` cannot both be given" : "or `model` is required");
    call->is_model = model.data;
    call->tool = text_or(tool, model);
    call->action = text_or(params_id(params, "action"), TEXT("execute"));
    call->resource = params_note(params, "resource");
    if (!call->resource.data)
        call->resource = prefixed(call->is_model ? TEXT("model:") : TEXT("tool:"), call->tool, params->arena);
}

static Call read_call(Params *params, uid_t uid) {
    Call call = {.uid = uid};
    read_subject(params, &call);
    params_require(params, "request_id", NULL);
    call.request_id = params_id(params, "request_id");
    call.session_id = params_id(params, "session_id");
    call.user_id = params_id(params, "user_id");
    call.agent_id = params_id(params, "agent_id");
    call.args = params_value(params, "args");
    call.alias = storable_name(params_text(params, "alias"), params->arena);
    call.files = file_facts_read(params);
    call.risk = read_risk(params);
    call.labels = params_ids(params, "labels");
    call.options = read_options(params);
    call.approval_id = params_id(params, "approval_id");
    call.open_approval = params_flag(params, "open_approval", true);
    call.prepare = params_flag(params, "prepare", false);
    if (call.labels.count > MAX_LABELS)
        params_refuse(params, "labels", "may hold at most 256");
    if (call.is_model && call.options.max_cost_per_session != NO_MAXIMUM && !call.session_id.data)
        params_refuse(params, "session_id", "is required with `options.max_cost_per_session`");
    return call;
}

Check check_read(Params *params, Caller caller) {
    Check check = {.call = read_call(params, (uid_t)caller.uid), .caller = caller};
    check.call_id = params_id(params, "call_id");
    check.attempt = params_id(params, "attempt");
    check.dry_run = params_flag(params, "dry_run", false);
    check.risk = params_value(params, "risk");
    check.options = params_value(params, "options");
    return check;
}

static bool answer(Rpc *rpc, const Check *check) {
    Ledger *ledger = rpc->ledger;
    Plan plan = rpc->planned.plan;
    if (files_are_missing(plan.files)) {
        look_pack(&rpc->result, files_missing(plan.files));
        return true;
    }
    Ruling ruling = ledger_decide(ledger, check, plan);
    if (ruling.is_too_large)
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS,
                    "`args` holds %s, so it cannot be shown to an approver",
                    ruling.args.secrets.gave_up ? "too much text to be searched for secrets"
                                                : "more than 4 MiB of JSON or 20,000 floats");
    if (ruling.verdict.cause && ruling.verdict.cause->is_recounting && rpc->may_wait) {
        rpc->after_commit = AFTER_COMMIT_RETRY;
        return true;
    }
    answer_pack(&rpc->result, &ruling.verdict, &ruling.plan, &ledger->arena);
    group_value(&rpc->result, "would", ruling.enforced);
    if (check->dry_run) {
        explanation_pack(&rpc->result, &ruling.verdict, &ruling.plan, ruling.parts, ledger->active->policy);
        return true;
    }
    ledger_apply(ledger, check, &ruling,
                 check->attempt.data ? answer_to_keep(&rpc->result, &ruling.verdict, &ledger->arena)
                                     : NO_TEXT);
    if (ruling.event_id == NO_NUMBER)
        return true;
    group_integer(&rpc->result, "event_id", ruling.event_id);
    rpc->after_commit = AFTER_COMMIT_DECIDED;
    rpc->decision = code_decision(ruling.verdict.code);
    rpc->counts = meters_find_counts(&rpc->service->meters, &ruling.verdict, rpc->params.arena);
    return true;
}

void method_check_plan(Rpc *rpc) {
    Params *params = &rpc->params;
    Check *check = &rpc->planned.check;
    *check = check_read(params, rpc->caller);
    rpc->planned.is_resend = params_flag(params, "resend", false) && !check->dry_run && !check->call.prepare;
    rpc->service->resends += rpc->planned.is_resend;
    if (rpc->planned.is_resend)
        params_require(params, "attempt", NULL);
    if (params_close(params))
        rpc->planned.plan = plan_call(rpc->ledger->active->policy, &check->call, params->arena);
}

/* A first copy can come second: a frozen broker reads it after its worker has given up, and sent it again. */
static bool may_have_been_answered(const Rpc *rpc) {
    const Check *check = &rpc->planned.check;
    return rpc->planned.is_resend ||
           (rpc->is_abandoned && check->attempt.data && !check->dry_run && !check->call.prepare);
}

void method_check_prefetch(Rpc *rpc) {
    ledger_prefetch_check(rpc->ledger, &rpc->planned.plan);
    if (may_have_been_answered(rpc))
        ledger_prefetch_attempts(rpc->ledger, rpc->planned.check.call.request_id);
}

bool method_check(Rpc *rpc) {
    Check *check = &rpc->planned.check;
    ledger_identify(rpc->ledger, &check->call);
    if (check->call.agent)
        rpc->planned.plan = plan_call(rpc->ledger->active->policy, &check->call, &rpc->ledger->arena);
    Event first;
    Resend resend = may_have_been_answered(rpc) ? ledger_resend(rpc->ledger, check, &first) : RESEND_UNKNOWN;
    if (resend == RESEND_OF_ANOTHER_CALL && rpc->planned.is_resend)
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS, "`attempt` was first sent with a different call");
    if (resend == RESEND_PRUNED)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND,
                    "`attempt` was answered so long ago that the answer has been pruned");
    if (resend == RESEND_TOO_SOON)
        return FAIL(&rpc->fault, FAULT_STORE_FAILED,
                    "this request's attempts are being indexed; resend again");
    /* The attempt keeps its first answer, or a resend after the pause would be charged again. */
    if (resend == RESEND_PAUSED)
        check->attempt = NO_TEXT;
    /* Preparing twice does no harm, and the real check may carry the same attempt. */
    if (check->call.prepare)
        check->attempt = NO_TEXT;
    if (resend != RESEND_ANSWERED)
        return answer(rpc, check);
    answer_repeat(&rpc->result, &first, &rpc->ledger->arena);
    return true;
}

void method_finish_prefetch(Rpc *rpc) {
    ledger_prefetch_finish(rpc->ledger, value_integer(value_get(rpc->params.map, "event_id")));
}

bool method_finish(Rpc *rpc) {
    Params *params = &rpc->params;
    Finish finish = {
        .caller = rpc->caller, .is_abandoned = rpc->is_abandoned, .only_own = rpc->role != ROLE_ADMIN};
    params_require(params, "event_id", "ok", NULL);
    finish.event_id = params_number(params, "event_id", 0, INT64_MAX, NO_NUMBER);
    finish.is_resend = params_flag(params, "resend", false);
    rpc->service->resends += finish.is_resend;
    finish.ok = params_flag(params, "ok", false);
    finish.amount = params_amount(params, "amount", NO_AMOUNT);
    finish.error = params_text(params, "error");
    finish.duration_ms = params_value(params, "duration_ms");
    if (finish.duration_ms && (!value_is_number(finish.duration_ms) || value_number(finish.duration_ms) < 0))
        params_refuse(params, "duration_ms", "must be a number, at least 0");
    if (!params_close(params))
        return false;

    int64_t id = ledger_finish(rpc->ledger, &finish);
    if (id == NO_NUMBER)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "`event_id` does not name an allowed call of this OS user");
    group_integer(&rpc->result, "event_id", id);
    return true;
}

bool method_record(Rpc *rpc) {
    Params *params = &rpc->params;
    Ledger *ledger = rpc->ledger;
    params_require(params, "type", "request_id", NULL);
    Event event = event_of_type(params_id(params, "type"));
    event.request_id = params_id(params, "request_id");
    event.session_id = params_id(params, "session_id");
    event.user_id = params_id(params, "user_id");
    event.agent_id = params_id(params, "agent_id");
    const Value *details = params_value(params, "details");
    if (!params_close(params))
        return false;
    if (!event_type_is_callers(event.type))
        return FAIL(&rpc->fault, FAULT_FORBIDDEN,
                    "`type` must be under request., guard., repair., budget. or app.");

    details = mask_value(&ledger->active->policy->masking, details, NULL, &ledger->arena);
    event.details = audit_json(&(Digested){details}, NULL, &ledger->arena);
    ledger_log(ledger, &event, rpc->caller);
    group_integer(&rpc->result, "event_id", event.id);
    return true;
}
