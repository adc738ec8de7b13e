#include "broker/ledger/grants.h"

#include "broker/audit/details.h"
#include "broker/audit/digest.h"
#include "broker/ledger/approvals.h"

enum {
    /* More than a request can have pending, so only a session's grant ever needs a second sweep. */
    SWEEP_STEP = 128,
    MOST_PREVIEWED = 1000,
};

static Grant *as_of_now(const Ledger *ledger, Grant *grant) {
    if (grant)
        grant->status = status_at(grant->status, grant->expires_at, ledger->now);
    return grant;
}

Grant *ledger_find_grant(Ledger *ledger, Text id) {
    return as_of_now(ledger, store_find_grant(ledger->store, id, &ledger->arena));
}

Grant *ledger_find_grant_attempt(Ledger *ledger, Text attempt) {
    Grant *grant = store_find_grant_attempt(ledger->store, attempt, &ledger->arena);
    /* It may have been committed, and then have failed to reach the disk. */
    ledger->must_sync |= grant != NULL;
    return as_of_now(ledger, grant);
}

Rows ledger_grants(Ledger *ledger, Status status, int64_t after, int64_t limit) {
    return store_grants(ledger->store, status == STATUS_ACTIVE, after, limit);
}

bool ledger_next_grant(Ledger *ledger, Rows *rows, Grant *grant) {
    return rows_next_grant(rows, &ledger->arena, grant) && as_of_now(ledger, grant);
}

const Grant *ledger_active_grants(Ledger *ledger, const Call *call, size_t *count) {
    CLEANUP(buffer_deinit) Buffer grants = {0};
    CLEANUP(rows_deinit)
    Rows rows = store_active_grants(ledger->store, call->request_id, call->session_id, ledger->now);
    for (Grant grant; rows_next_grant(&rows, &ledger->arena, &grant);)
        buffer_add(&grants, &grant, sizeof grant);
    *count = grants.size / sizeof(Grant);
    return (const Grant *)text_copy(&ledger->arena, buffer_text(&grants)).data;
}

static int64_t log_grant(Ledger *ledger, const Grant *grant, Text happening, const Author *author) {
    Details details = {0};
    details_add_texts(&details, "tiers", grant->tiers, &ledger->arena);
    details_add_texts(&details, "tools", grant->tools, &ledger->arena);
    details_add_texts(&details, "agents", grant->agents, &ledger->arena);
    details_add_number(&details, "uses", grant->given.uses);
    details_add_number(&details, "ttl_ms", grant->expires_at - grant->granted_at);
    details_add_text(&details, "person", author->person);
    Event event = event_of_type(text_format(&ledger->arena, "grant.%.*s", TEXT_ARGS(happening)));
    event.request_id = grant->request_id;
    event.session_id = grant->session_id;
    event.grant_id = grant->id;
    event.amount = grant->given.amount;
    event.currency = grant->currency;
    event.actor = author->by;
    event.reason = author->note;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, author->caller);
    return event.id;
}

Grant ledger_draft_grant(Ledger *ledger, Grant terms, Millis ttl, const Author *author) {
    Grant grant = terms;
    grant.status = STATUS_ACTIVE;
    grant.left = grant.free = grant.given;
    grant.granted_at = ledger->now;
    grant.expires_at = ledger->now + (ttl == NO_NUMBER ? ledger->active->policy->valid_for : ttl);
    grant.granted_by = author->by;
    grant.granted_uid = author->caller.uid;
    grant.person = author->person;
    grant.note = author->note;
    grant.key = INT64_MAX;
    grant.sweep_after = 0;
    return grant;
}

bool ledger_has_room_for_grant(Ledger *ledger, const Grant *draft) {
    return store_count_active_grants(ledger->store, draft->request_id, draft->session_id, ledger->now) <
           MAX_ACTIVE_GRANTS;
}

Text ledger_grant(Ledger *ledger, Grant draft, const Author *author) {
    draft.id = unguessable_id("gr_", &ledger->arena);
    draft.key = log_grant(ledger, &draft, TEXT("created"), author);
    store_add_grant(ledger->store, &draft, &ledger->arena);
    ledger_sweep(ledger, &draft, author->caller);
    ledger_remind(ledger, draft.expires_at);
    return draft.id;
}

static void save(Ledger *ledger, Grant *grant) {
    if (grant->status != STATUS_ACTIVE)
        grant->sweep_after = NO_NUMBER;
    store_update_grant(ledger->store, grant);
    ledger->must_sync = true;
}

void ledger_spend_grant(Ledger *ledger, const Grant *grant, Amount amount, bool was_promised) {
    Grant spent = *grant;
    spent.left = allowance_after(grant->left, amount);
    if (!was_promised)
        spent.free = allowance_after(grant->free, amount);
    if (allowance_is_empty(spent.left))
        spent.status = STATUS_USED;
    save(ledger, &spent);
}

void ledger_release_promise(Ledger *ledger, const ApprovalState *approvals) {
    if (!approvals->promised)
        return;
    Approval approval = *approvals->promised;
    approval.grant_id = NO_TEXT;
    store_update_approval(ledger->store, &approval, &ledger->arena);
    Grant grant = *approvals->promiser;
    grant.free = allowance_before(grant.free, approval.amount);
    save(ledger, &grant);
}

void ledger_end_grant(Ledger *ledger, const Grant *grant, Status status, const Author *author) {
    Grant ended = *grant;
    ended.status = status;
    ended.revoked_by = author->by;
    save(ledger, &ended);
    log_grant(ledger, &ended, status_name(status), author);
}

static Approval *load_waiting(Ledger *ledger, const Grant *grant, size_t most, size_t *count) {
    CLEANUP(buffer_deinit) Buffer waiting = {0};
    CLEANUP(rows_deinit) Rows rows = store_approvals_to_sweep(ledger->store, grant, (int64_t)most);
    for (Approval approval; ledger_next_approval(ledger, &rows, &approval);)
        buffer_add(&waiting, &approval, sizeof approval);
    *count = waiting.size / sizeof(Approval);
    return (Approval *)text_copy(&ledger->arena, buffer_text(&waiting)).data;
}

/* If the grant can pay for the call from what is free, it sets that aside. */
static bool promise(Ledger *ledger, Grant *grant, const Approval *approval) {
    Claim claim = {approval->tool, approval->agent_id,
                   tiers_named(ledger->active->policy, approval->tiers, &ledger->arena), approval->amount,
                   approval->currency};
    if (approval->status != STATUS_PENDING || allowance_is_empty(grant->free) ||
        !grant_covers(grant, grant->free, &claim))
        return false;
    grant->free = allowance_after(grant->free, approval->amount);
    return true;
}

Release ledger_preview_release(Ledger *ledger, Grant draft) {
    size_t count;
    Approval *waiting = load_waiting(ledger, &draft, MOST_PREVIEWED + 1, &count);
    Release release = {.released = waiting, .is_partial = count > MOST_PREVIEWED};
    for (size_t i = 0; i < count && i < MOST_PREVIEWED; i++)
        if (promise(ledger, &draft, &waiting[i]))
            waiting[release.count++] = waiting[i];
        else
            release.left_waiting += waiting[i].status == STATUS_PENDING;
    return release;
}

void ledger_sweep(Ledger *ledger, Grant *grant, Caller caller) {
    size_t count;
    Approval *waiting = load_waiting(ledger, grant, SWEEP_STEP, &count);
    for (size_t i = 0; i < count; i++)
        if (promise(ledger, grant, &waiting[i])) {
            waiting[i].grant_id = grant->id;
            ledger_move_approval(ledger, &waiting[i], STATUS_SUPERSEDED,
                                 &(Author){caller, grant->granted_by});
        }
    bool done = count < SWEEP_STEP || allowance_is_empty(grant->free);
    grant->sweep_after = done ? NO_NUMBER : waiting[count - 1].key;
    save(ledger, grant);
    if (!done)
        ledger_remind(ledger, ledger->now);
}
