#include "broker/ledger/grants.h"

#include "broker/audit/details.h"
#include "broker/audit/digest.h"
#include "broker/ledger/approvals.h"
#include "broker/store/approvals.h"
#include "broker/store/grants.h"

/* More than a request can have pending, so only a session's grant ever needs a second sweep. */
enum {
    SWEEP_STEP = 128
};

Grant *ledger_find_grant(Ledger *ledger, Text id) {
    Grant *grant = store_find_grant(ledger->store, id, &ledger->arena);
    if (grant)
        grant->status = status_at(grant->status, grant->expires_at, ledger->now);
    return grant;
}

static int64_t log_grant(Ledger *ledger, const Grant *grant, Text happening, const Author *author) {
    Details details = {0};
    details_add_texts(&details, "tiers", grant->tiers, &ledger->arena);
    details_add_texts(&details, "tools", grant->tools, &ledger->arena);
    details_add_texts(&details, "agents", grant->agents, &ledger->arena);
    details_add_number(&details, "uses", grant->given.uses);
    details_add_number(&details, "ttl_ms", grant->expires_at - grant->granted_at);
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

Text ledger_grant(Ledger *ledger, Grant terms, Millis ttl, const Author *author) {
    /* Also for a repeat: the first may have been committed, and then failed to reach the disk. */
    ledger->must_sync = true;
    const Grant *earlier = store_find_grant_attempt(ledger->store, terms.attempt, &ledger->arena);
    if (earlier)
        return earlier->id;

    Grant grant = terms;
    grant.id = unguessable_id("gr_", &ledger->arena);
    grant.status = STATUS_ACTIVE;
    grant.left = grant.sweep = grant.given;
    grant.granted_at = ledger->now;
    grant.expires_at = ledger->now + (ttl == NO_NUMBER ? ledger->active->policy->valid_for : ttl);
    grant.granted_by = author->by;
    grant.granted_uid = author->caller.uid;
    grant.note = author->note;
    grant.sweep_after = 0;
    grant.key = log_grant(ledger, &grant, TEXT("created"), author);
    store_add_grant(ledger->store, &grant, &ledger->arena);
    ledger_sweep(ledger, &grant, author->caller);
    ledger_remind(ledger, grant.expires_at);
    return grant.id;
}

static void save(Ledger *ledger, Grant *grant) {
    if (grant->status != STATUS_ACTIVE)
        grant->sweep_after = NO_NUMBER;
    store_update_grant(ledger->store, grant);
    ledger->must_sync = true;
}

void ledger_spend_grant(Ledger *ledger, const Grant *grant, Amount amount) {
    Grant spent = *grant;
    spent.left = allowance_after(grant->left, amount);
    if (allowance_is_empty(spent.left))
        spent.status = STATUS_USED;
    save(ledger, &spent);
}

void ledger_end_grant(Ledger *ledger, const Grant *grant, Status status, const Author *author) {
    Grant ended = *grant;
    ended.status = status;
    save(ledger, &ended);
    log_grant(ledger, &ended, status_name(status), author);
}

static size_t load_sweep_step(Ledger *ledger, const Grant *grant, Approval pending[static SWEEP_STEP]) {
    CLEANUP(rows_deinit) Rows rows = store_approvals_to_sweep(ledger->store, grant, SWEEP_STEP);
    size_t count = 0;
    while (count < SWEEP_STEP && rows_next_approval(&rows, &ledger->arena, &pending[count]))
        count++;
    return count;
}

void ledger_sweep(Ledger *ledger, Grant *grant, Caller caller) {
    Approval *pending = arena_new(&ledger->arena, SWEEP_STEP * sizeof *pending);
    size_t count = load_sweep_step(ledger, grant, pending);
    for (const Approval *approval = pending; approval < pending + count; approval++) {
        Claim claim = {approval->tool, approval->agent_id, approval->tiers, approval->amount,
                       approval->currency};
        if (approval->expires_at > ledger->now && !allowance_is_empty(grant->sweep) &&
            grant_covers(grant, grant->sweep, &claim)) {
            grant->sweep = allowance_after(grant->sweep, approval->amount);
            ledger_supersede_approval(ledger, approval, grant, caller);
        }
    }
    bool done = count < SWEEP_STEP || allowance_is_empty(grant->sweep);
    grant->sweep_after = done ? NO_NUMBER : pending[count - 1].key;
    save(ledger, grant);
    if (!done)
        ledger_remind(ledger, ledger->now);
}
