#include "broker/ledger/approvals.h"

#include "broker/audit/details.h"
#include "broker/decide/answer.h"
#include "broker/ledger/grants.h"
#include "proto/wire/json.h"

enum {
    MAX_PENDING_IN_REQUEST = 100,
    MAX_PENDING = 100000,
    MAX_PENDING_BYTES = 1 << 30,
};

static Approval *as_of_now(const Ledger *ledger, Approval *approval) {
    if (approval)
        approval->status = status_at(approval->status, approval->expires_at, ledger->now);
    return approval;
}

Approval *ledger_find_approval(Ledger *ledger, Text id) {
    return as_of_now(ledger, store_find_approval(ledger->store, id, &ledger->arena));
}

Rows ledger_approvals(Ledger *ledger, Text request_id, Status status, int64_t after, int64_t limit) {
    if (request_id.data)
        return store_approvals_of_request(ledger->store, request_id, after, limit);
    return status ? store_approvals_in_status(ledger->store, status, after, limit)
                  : store_approvals(ledger->store, after, limit);
}

bool ledger_next_approval(Ledger *ledger, Rows *rows, Approval *approval) {
    return rows_next_approval(rows, &ledger->arena, approval) && as_of_now(ledger, approval);
}

StoredCall ledger_approval_call(Ledger *ledger, const Approval *approval) {
    return store_approval_call(ledger->store, approval, &ledger->arena);
}

static Text binding_of(const Plan *plan, Digested *args, Arena *arena) {
    const Call *call = plan->call;
    UsedFacts facts = files_used(plan->files);
    Value parts[] = {
        value_of_text(call->agent_id),
        value_of_text(call->user_id),
        value_of_text(call->tool),
        value_of_text(call->action),
        value_of_text(call->resource),
        value_of_text(hash_bytes(digest_of(args))),
        value_of_integer(plan->risk.amount),
        value_of_text(text_lower(arena, plan->risk.currency)),
        value_of_text(plan->risk.data_class),
        value_of_integer(plan->risk.irreversible),
        value_of_text(facts.cwd),
        value_of_text(facts.home),
        facts.links ? *facts.links : value_of_text(NO_TEXT),
    };
    /* The last three say where its paths lead. Approvals that were stored without them must still match. */
    uint32_t count = COUNT_OF(parts) - (facts.cwd.data || facts.home.data || facts.links ? 0 : 3);
    Digested all = {&(Value){.type = MSGPACK_OBJECT_ARRAY, .via.array = {count, parts}}};
    return text_copy(arena, hash_bytes(digest_of(&all)));
}

static void find_promise(ApprovalState *approvals, const Approval *approval) {
    if (!approval_is_promised(approval) || !text_equal(approval->binding, approvals->binding))
        return;
    for (size_t i = 0; i < approvals->grant_count && !approvals->promised; i++)
        if (text_equal(approvals->grants[i].id, approval->grant_id)) {
            approvals->promised = approval;
            approvals->promiser = &approvals->grants[i];
        }
}

/* Some models give every call the same id, so it tells a repeated resume only where a run was paused. */
static const Approval *find_spent(Ledger *ledger, const Check *check, Text binding) {
    const Approval *spent = store_approval_used_by(ledger->store, check->call.request_id, binding,
                                                   check->call_id, &ledger->arena);
    return spent && (spent->prepared || check->call.prepare) ? spent : NULL;
}

bool ledger_queue_is_full(Ledger *ledger, const Call *call, const Approval *latest, int64_t size) {
    Queue leaving = latest && latest->status == STATUS_PENDING ? (Queue){1, latest->size} : (Queue){0};
    Queue queue = store_queue(ledger->store);
    return queue.count - leaving.count >= MAX_PENDING ||
           queue.bytes - leaving.bytes + size > MAX_PENDING_BYTES ||
           store_pending_in_request(ledger->store, call->request_id) - leaving.count >=
               MAX_PENDING_IN_REQUEST;
}

const ApprovalState *ledger_approval_state(Ledger *ledger, const Check *check, const Plan *plan,
                                           Digested *args) {
    const Call *call = plan->call;
    Digested bound = {policy_bound_args(ledger->active->policy, call, args->value, &ledger->arena)};
    ApprovalState approvals = {
        .binding = binding_of(plan, bound.value == args->value ? args : &bound, &ledger->arena)};
    if (call->approval_id.data)
        approvals.named = ledger_find_approval(ledger, call->approval_id);
    approvals.latest = as_of_now(
        ledger, store_latest_approval(ledger->store, call->request_id, approvals.binding, &ledger->arena));
    if (approvals.latest && check->call_id.data)
        approvals.spent = find_spent(ledger, check, approvals.binding);
    approvals.grants = ledger_active_grants(ledger, call, &approvals.grant_count);
    find_promise(&approvals, approvals.named);
    find_promise(&approvals, approvals.latest);
    return memcpy(arena_new(&ledger->arena, sizeof approvals), &approvals, sizeof approvals);
}

Event approval_event(Ledger *ledger, const Approval *approval, Text happening, const Author *author) {
    Details details = {0};
    details_add_texts(&details, "tiers", approval->tiers, &ledger->arena);
    details_add_text(&details, "person", author->person);
    details_add_texts(&details, "approved_by", approval->approved_by, &ledger->arena);
    Event event = event_of_type(text_format(&ledger->arena, "approval.%.*s", TEXT_ARGS(happening)));
    event.request_id = approval->request_id;
    event.session_id = approval->session_id;
    event.user_id = approval->user_id;
    event.agent_id = approval->agent_id;
    event.tool = approval->tool;
    event.action = approval->action;
    event.resource = approval->resource;
    event.approval_id = approval->id;
    event.grant_id = approval->grant_id;
    event.actor = author->by;
    event.reason = author->note;
    event.amount = approval->amount;
    event.currency = approval->currency;
    event.details = details_to_json(&details, &ledger->arena);
    return event;
}

static Approval approval_of(const Call *call, const Risk *risk) {
    return (Approval){
        .status = STATUS_PENDING,
        .request_id = call->request_id,
        .session_id = call->session_id,
        .user_id = call->user_id,
        .agent_id = call->agent_id,
        .tool = call->tool,
        .action = call->action,
        .resource = call->resource,
        .amount = risk->amount,
        .currency = risk->currency,
        .data_class = risk->data_class,
        .irreversible = risk->irreversible == UNSTATED ? NO_NUMBER : risk->irreversible == STATED_TRUE,
        .decided_at = NO_NUMBER,
        .decided_uid = NO_NUMBER,
        .used_at = NO_NUMBER,
        .prepared = call->prepare,
    };
}

const Approval *ledger_open_approval(Ledger *ledger, const Check *check, const Ruling *ruling, Text args,
                                     bool masked) {
    const Verdict *verdict = &ruling->verdict;
    if (verdict->supersedes)
        ledger_move_approval(ledger, verdict->supersedes, STATUS_SUPERSEDED, &(Author){check->caller});
    ledger_release_promise(ledger, ruling->state.approvals);

    Approval *approval = arena_new(&ledger->arena, sizeof *approval);
    *approval = approval_of(&check->call, &ruling->plan.risk);
    approval->id = unguessable_id("ap_", &ledger->arena);
    approval->tiers = verdict->tiers;
    approval->requirement = verdict_requirement(verdict);
    approval->reason = verdict_grounds(
        verdict, unless_it_repeats_a_secret(files_used(ruling->plan.files).links, &ruling->args),
        &ledger->arena);
    approval->masked = masked;
    approval->resource = ruling->args.resource;
    approval->call_id = check->call_id;
    approval->opened_at = ledger->now;
    approval->expires_at = ledger->now + tiers_pending_for(verdict->terms, ledger->active->policy);
    approval->binding = ruling->state.approvals->binding;
    approval->opener = check->caller.process;
    approval->size = (int64_t)args.size;

    /* An event's reason can never be erased, so it must not hold the paths of the arguments. */
    Text grounds = verdict_grounds(verdict, NULL, &ledger->arena);
    Event event = approval_event(ledger, approval, TEXT("opened"), &(Author){.note = grounds});
    ledger_log(ledger, &event, check->caller);
    approval->key = event.id;
    CLEANUP(buffer_deinit) Buffer parts = {0};
    if (ruling->parts)
        value_to_json(&parts, ruling->parts);
    store_add_approval(ledger->store, approval, (StoredCall){args, {parts.data, parts.size}}, &ledger->arena);
    store_change_queue(ledger->store, (Queue){1, approval->size});
    ledger_remind(ledger, approval->expires_at);
    return approval;
}

void ledger_move_approval(Ledger *ledger, const Approval *approval, Status status, const Author *author) {
    const Policy *policy = ledger->active->policy;
    Approval moved = *approval;
    if (moved.status == STATUS_PENDING)
        store_change_queue(ledger->store, (Queue){-1, -moved.size});
    moved.status = status;
    /*
     * The model reads the note with a refusal, so a revocation must replace the note that came with the yes.
     */
    moved.note = status == STATUS_REVOKED ? author->note : text_or(author->note, moved.note);
    if (status == STATUS_REVOKED)
        moved.revoked_by = author->by;
    if (status == STATUS_APPROVED || status == STATUS_REJECTED) {
        moved.verdict = status;
        moved.decided_at = ledger->now;
        moved.decided_by = author->by;
        moved.decided_uid = author->caller.uid;
    }
    if (status == STATUS_APPROVED) {
        moved.expires_at =
            ledger->now + tiers_valid_for(tiers_named(policy, moved.tiers, &ledger->arena), policy);
        ledger_remind(ledger, moved.expires_at);
    }
    store_update_approval(ledger->store, &moved, &ledger->arena);

    Event event = approval_event(ledger, &moved, status_name(status), author);
    ledger_log(ledger, &event, author->caller);
    ledger->must_sync = true;
}

static Approval as_used(const Ledger *ledger, const Approval *approval, const Check *check) {
    Approval used = *approval;
    used.used_at = ledger->now;
    used.call_id = text_or(check->call_id, used.call_id);
    return used;
}

static void spend_grant(Ledger *ledger, const Check *check, const Ruling *ruling) {
    const ApprovalState *approvals = ruling->state.approvals;
    const Grant *grant = ruling->verdict.grant;
    bool was_promised = grant == approvals->promiser;
    if (was_promised) {
        Approval used = as_used(ledger, approvals->promised, check);
        store_update_approval(ledger->store, &used, &ledger->arena);
    } else {
        ledger_release_promise(ledger, approvals);
    }
    if (ruling->verdict.supersedes) {
        Approval used = as_used(ledger, ruling->verdict.supersedes, check);
        used.grant_id = grant->id;
        ledger_move_approval(ledger, &used, STATUS_SUPERSEDED, &(Author){check->caller, grant->granted_by});
    }
    ledger_spend_grant(ledger, grant, ruling->plan.risk.amount, was_promised);
}

void ledger_spend_consent(Ledger *ledger, const Check *check, const Ruling *ruling) {
    if (ruling->verdict.approval) {
        Approval used = as_used(ledger, ruling->verdict.approval, check);
        ledger_move_approval(ledger, &used, STATUS_USED, &(Author){check->caller});
    } else if (ruling->verdict.grant) {
        spend_grant(ledger, check, ruling);
    }
}
