/*
 * The work that no request asks for. Each chore takes one bounded step, and asks to go on if there is more.
 */
#include "broker/ledger/approvals.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/grants.h"
#include "broker/ledger/limit_rows.h"
#include "broker/ledger/prune.h"
#include "broker/ledger/recount.h"
#include "broker/ledger/shared.h"
#include "broker/store/approvals.h"
#include "broker/store/charges.h"
#include "broker/store/chores.h"
#include "broker/store/grants.h"

enum {
    /*
     * Maintenance runs at least this often, to find work that other brokers have left, and what has expired
     * after a jump of the clock.
     */
    LONGEST_REST_MS = 1000,
    EXPIRY_STEP = 64,
    CHARGES_STEP = 512,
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

static Chores read_chores(Ledger *ledger) {
    return store_chores(ledger->store, ledger->settings.retain ? EVENTS_PER_PRUNE : 0);
}

static void prefetch_chores(Ledger *ledger, void *context) {
    (void)context;
    read_chores(ledger);
}

static bool is_pruning_due(const Ledger *ledger, const Chores *chores) {
    Millis retain = ledger->settings.retain;
    return retain && (chores->leftovers <= ledger->now || chores->oldest_event < ledger->now - retain);
}

/* If that time has not come, it asks for maintenance then. */
static bool has_come(Ledger *ledger, Millis time) {
    if (time > ledger->now)
        ledger_remind(ledger, time);
    return time <= ledger->now;
}

static bool is_any_due(Ledger *ledger, const Chores *chores) {
    return has_come(ledger, chores->pending_approval) || has_come(ledger, chores->unspent_approval) ||
           has_come(ledger, chores->grant) || chores->sweep <= ledger->now || chores->charge <= ledger->now ||
           is_pruning_due(ledger, chores) || ledger_has_limits_to_review(ledger) ||
           ledger_has_recounts(ledger);
}

/* Returns whether there is more to do at once. */
static bool do_chores(Ledger *ledger, const Chores *chores) {
    ledger_review_limits(ledger);
    bool is_recounting = ledger_recount(ledger);
    if (has_come(ledger, chores->pending_approval))
        expire_approvals(ledger, STATUS_PENDING);
    if (has_come(ledger, chores->unspent_approval))
        expire_approvals(ledger, STATUS_APPROVED);
    if (has_come(ledger, chores->grant))
        expire_grants(ledger);
    bool more = chores->sweep <= ledger->now && sweep(ledger);
    more |= chores->charge <= ledger->now && store_drop_charges(ledger->store, ledger->now, CHARGES_STEP);
    /* Pruning could take the very calls that a recount has yet to read. */
    return is_recounting || (is_pruning_due(ledger, chores) && ledger_prune(ledger)) || more;
}

void ledger_maintain(Ledger *ledger) {
    if (store_is_shared(ledger->store))
        ledger_load(ledger, prefetch_chores, NULL);
    ledger_begin(ledger);
    ledger->due = ledger->now + LONGEST_REST_MS;
    loaded_blocks_clear_if_idle(&ledger->attempt_blocks, ledger->now);
    Chores chores = read_chores(ledger);
    bool more = false;
    if (is_any_due(ledger, &chores) && store_claim_maintenance(ledger->store))
        more = do_chores(ledger, &chores);
    else
        ledger_await_recounts(ledger);
    if (store_scrub(ledger->store) == SCRUB_UNDER_WAY || more)
        ledger->due = ledger->now;
}
