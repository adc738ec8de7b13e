/* The work that no request asks for. Each chore takes one bounded step, and asks to go on if there is more.
 */
#include "broker/audit/details.h"
#include "broker/audit/digest.h"
#include "broker/ledger/approvals.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/grants.h"
#include "broker/store/approvals.h"
#include "broker/store/grants.h"
#include "broker/store/limits.h"
#include "broker/store/prune.h"

enum {
    /* A look at least this often finds what other brokers have left, and what a jump of the clock has ended.
     */
    LONGEST_REST_MS = 1000,
    EXPIRY_STEP = 64,
    CHARGES_STEP = 512,
    ACTIVITY_STEP = 4096,
    PRUNE_STEP = 512,
};

static void expire_approvals(Ledger *ledger, Status status) {
    for (int done = 0;; done++) {
        const Approval *next = store_next_expiring_approval(ledger->store, status, &ledger->arena);
        if (!next)
            return;
        if (next->expires_at > ledger->now || done == EXPIRY_STEP) {
            ledger_remind(ledger, next->expires_at);
            return;
        }
        ledger_move_approval(ledger, next, STATUS_EXPIRED, &(Author){THE_BROKER});
    }
}

static void expire_grants(Ledger *ledger) {
    for (int done = 0;; done++) {
        const Grant *next = store_next_expiring_grant(ledger->store, &ledger->arena);
        if (!next)
            return;
        if (next->expires_at > ledger->now || done == EXPIRY_STEP) {
            ledger_remind(ledger, next->expires_at);
            return;
        }
        ledger_end_grant(ledger, next, STATUS_EXPIRED, &(Author){THE_BROKER});
    }
}

static bool sweep(Ledger *ledger) {
    Grant *grant = store_next_sweeping_grant(ledger->store, &ledger->arena);
    if (grant)
        ledger_sweep(ledger, grant, THE_BROKER);
    return grant;
}

static void prune_through(Ledger *ledger, const Event *last) {
    Link anchor = store_anchor(ledger->store);
    store_prune(ledger->store, last);
    ledger_clear_cache(ledger);

    /* The row vouches for where the chain now starts. */
    Link start = store_anchor(ledger->store);
    Details details = {0};
    details_add_number(&details, "through", start.id);
    details_add_text(&details, "hash", hash_to_hex(&start.hash, &ledger->arena));
    details_add_number(&details, "events", start.id - anchor.id);
    Event event = event_of_type(TEXT("audit.pruned"));
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, THE_BROKER);
}

static bool prune(Ledger *ledger) {
    Event last;
    int64_t through =
        store_prunable_through(ledger->store, ledger->now - ledger->settings.retain, PRUNE_STEP);
    if (!store_find_event(ledger->store, through, &ledger->arena, &last))
        return false;
    store_lock(ledger->store);
    if (!store_note_activity(ledger->store, ledger->head.id, ACTIVITY_STEP))
        return true;
    bool is_full_step = through - store_anchor(ledger->store).id == PRUNE_STEP;
    prune_through(ledger, &last);
    return is_full_step;
}

void ledger_maintain(Ledger *ledger) {
    ledger->due = ledger->now + LONGEST_REST_MS;
    if (!store_claim_maintenance(ledger->store))
        return;
    expire_approvals(ledger, STATUS_PENDING);
    expire_approvals(ledger, STATUS_APPROVED);
    expire_grants(ledger);
    bool more = sweep(ledger);
    more |= store_drop_charges(ledger->store, ledger->now, CHARGES_STEP);
    more |= ledger->settings.retain && prune(ledger);
    if (more)
        ledger->due = ledger->now;
}
