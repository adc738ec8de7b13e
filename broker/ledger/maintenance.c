/* The work that no request asks for. Each chore takes one bounded step, and asks to go on if there is more.
 */
#include "broker/ledger/approvals.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/enrolment.h"
#include "broker/ledger/grants.h"
#include "broker/ledger/prune.h"
#include "broker/ledger/recount.h"
#include "broker/store/approvals.h"
#include "broker/store/charges.h"
#include "broker/store/grants.h"

enum {
    /* A look at least this often finds what other brokers have left, and what a jump of the clock has ended.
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

void ledger_maintain(Ledger *ledger) {
    ledger->due = ledger->now + LONGEST_REST_MS;
    loaded_blocks_clear_if_idle(&ledger->attempt_blocks, ledger->now);
    if (!store_claim_maintenance(ledger->store)) {
        ledger_await_recounts(ledger);
        return;
    }
    ledger_review_limits(ledger);
    bool is_recounting = ledger_recount(ledger);
    expire_approvals(ledger, STATUS_PENDING);
    expire_approvals(ledger, STATUS_APPROVED);
    expire_grants(ledger);
    bool more = sweep(ledger);
    more |= store_drop_charges(ledger->store, ledger->now, CHARGES_STEP);
    /* Pruning could take the very calls that a recount has yet to read. */
    more |= is_recounting || ledger_prune(ledger);
    more |= store_scrub(ledger->store) == SCRUB_UNDER_WAY;
    if (more)
        ledger->due = ledger->now;
}
