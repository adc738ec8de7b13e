#include "broker/ledger/approvals.h"

#include "broker/audit/details.h"
#include "broker/decide/answer.h"
#include "broker/store/approvals.h"
#include "broker/store/grants.h"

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

static void load_grants(Ledger *ledger, const Call *call, ApprovalState *approvals) {
    CLEANUP(buffer_deinit) Buffer grants = {0};
    CLEANUP(rows_deinit)
    Rows rows = store_active_grants(ledger->store, call->request_id, call->session_id, ledger->now);
    for (Grant grant; rows_next_grant(&rows, &ledger->arena, &grant); approvals->grant_count++)
        buffer_add(&grants, &grant, sizeof grant);
    approvals->grants = (const Grant *)text_copy(&ledger->arena, buffer_text(&grants)).data;
}

bool ledger_queue_is_full(Ledger *ledger, const Call *call, const Approval *latest, int64_t size) {
    Queue leaving = latest && latest->status == STATUS_PENDING ? (Queue){1, latest->size} : (Queue){0};
    Queue queue = store_queue(ledger->store);
    return queue.count - leaving.count >= MAX_PENDING ||
           queue.bytes - leaving.bytes + size > MAX_PENDING_BYTES ||
           store_pending_in_request(ledger->store, call->request_id) - leaving.count >=
               MAX_PENDING_IN_REQUEST;
}

const ApprovalState *ledger_approval_state(Ledger *ledger, const Plan *plan, Digested *args) {
    const Call *call = plan->call;
    ApprovalState approvals = {.binding = binding_of(plan, args, &ledger->arena)};
    if (call->approval_id.data)
        approvals.named = ledger_find_approval(ledger, call->approval_id);
    approvals.latest = as_of_now(
        ledger, store_latest_approval(ledger->store, call->request_id, approvals.binding, &ledger->arena));
    load_grants(ledger, call, &approvals);
    return memcpy(arena_new(&ledger->arena, sizeof approvals), &approvals, sizeof approvals);
}

static Event event_about(Ledger *ledger, const Approval *approval, Text happening) {
    Details details = {0};
    details_add_texts(&details, "tiers", approval->tiers, &ledger->arena);
    Event event = event_of_type(text_format(&ledger->arena, "approval.%.*s", TEXT_ARGS(happening)));
    event.request_id = approval->request_id;
    event.session_id = approval->session_id;
    event.user_id = approval->user_id;
    event.agent_id = approval->agent_id;
    event.tool = approval->tool;
    event.action = approval->action;
    event.resource = approval->resource;
    event.approval_id = approval->id;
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
    };
}

const Approval *ledger_open_approval(Ledger *ledger, const Plan *plan, const Verdict *verdict,
                                     const ApprovalState *approvals, Text args, bool masked, Caller caller) {
    Approval *approval = arena_new(&ledger->arena, sizeof *approval);
    *approval = approval_of(plan->call, &plan->risk);
    approval->id = unguessable_id("ap_", &ledger->arena);
    approval->tiers = verdict->tiers;
    approval->reason = verdict_grounds(verdict, &ledger->arena);
    approval->masked = masked;
    approval->opened_at = ledger->now;
    approval->expires_at = ledger->now + ledger->active->policy->pending_for;
    approval->binding = approvals->binding;
    approval->opener = caller.process;
    approval->size = (int64_t)args.size;

    Event event = event_about(ledger, approval, TEXT("opened"));
    event.reason = approval->reason;
    ledger_log(ledger, &event, caller);
    approval->key = event.id;
    store_add_approval(ledger->store, approval, args, &ledger->arena);
    store_change_queue(ledger->store, (Queue){1, approval->size});
    ledger_remind(ledger, approval->expires_at);
    return approval;
}

static void move(Ledger *ledger, Approval approval, Status status, const Author *author, Text grant_id) {
    if (approval.status == STATUS_PENDING)
        store_change_queue(ledger->store, (Queue){-1, -approval.size});
    approval.status = status;
    /* A refusal quotes the note, so that of a yes must not outlast its revocation. */
    approval.note = status == STATUS_REVOKED ? author->note : text_or(author->note, approval.note);
    if (status == STATUS_APPROVED || status == STATUS_REJECTED) {
        approval.verdict = status;
        approval.decided_at = ledger->now;
        approval.decided_by = author->by;
        approval.decided_uid = author->caller.uid;
    }
    if (status == STATUS_APPROVED) {
        approval.expires_at = ledger->now + ledger->active->policy->valid_for;
        ledger_remind(ledger, approval.expires_at);
    }
    store_update_approval(ledger->store, &approval);

    Event event = event_about(ledger, &approval, status_name(status));
    event.grant_id = grant_id;
    event.actor = author->by;
    event.reason = author->note;
    ledger_log(ledger, &event, author->caller);
    ledger->must_sync = true;
}

void ledger_move_approval(Ledger *ledger, const Approval *approval, Status status, const Author *author) {
    move(ledger, *approval, status, author, NO_TEXT);
}

void ledger_supersede_approval(Ledger *ledger, const Approval *approval, const Grant *grant, Caller caller) {
    move(ledger, *approval, STATUS_SUPERSEDED, &(Author){caller, grant->granted_by}, grant->id);
}
