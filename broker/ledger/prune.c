#include "broker/ledger/prune.h"

#include "broker/audit/details.h"
#include "broker/ledger/attempts.h"
#include "broker/store/attempts.h"
#include "broker/store/prune.h"

enum {
    ACTIVITY_STEP = 4096,
    APPROVALS_STEP = 256,
    ATTEMPT_BLOCKS_STEP = 512,
};

#define WEEK (INT64_C(7) * 24 * 60 * 60 * 1000)

/* A resend must be recognised for as long as a window still holds the charge of its first copy. */
static Millis attempts_kept_for(const Policy *policy) {
    Millis longest = WEEK;
    for (size_t i = 0; i < policy->clause_count; i++)
        if (policy->clauses[i].window > longest)
            longest = policy->clauses[i].window;
    return longest;
}

/* The row vouches for where the chain now starts. */
static void log_pruned(Ledger *ledger, const Event *last, int64_t count) {
    Hash hash = {0};
    memcpy(hash.bytes, last->hash.data, last->hash.size < HASH_SIZE ? last->hash.size : HASH_SIZE);
    Details details = {0};
    details_add_number(&details, "through", last->id);
    details_add_text(&details, "hash", hash_to_hex(&hash, &ledger->arena));
    details_add_number(&details, "events", count);
    Event event = event_of_type(TEXT("audit.pruned"));
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, THE_BROKER);
}

/* All reads come before the lock, for which every other host waits. */
static bool prune_events(Ledger *ledger) {
    Store *store = ledger->store;
    Event last;
    int64_t through = store_prunable_through(store, ledger->now - ledger->settings.retain, EVENTS_PER_PRUNE);
    if (!store_find_event(store, through, &ledger->arena, &last))
        return false;
    int64_t noted = store_activity_noted_through(store), head = ledger->base.id;
    if (head - noted > ACTIVITY_STEP) {
        store_lock(store);
        store_note_activity(store, noted, noted + ACTIVITY_STEP);
        return true;
    }
    int64_t count = through - store_anchor(store).id;
    ledger_index_attempts_through(ledger, through);

    store_lock(store);
    store_note_activity(store, noted, head);
    store_prune(store, &last, ledger->now + attempts_kept_for(ledger->active->policy));
    ledger_clear_cache(ledger);
    log_pruned(ledger, &last, count);
    return count == EVENTS_PER_PRUNE;
}

bool ledger_prune(Ledger *ledger) {
    bool has_more = store_forget_attempt_blocks(ledger->store, ledger->now, ATTEMPT_BLOCKS_STEP);
    return store_prune_approvals(ledger->store, APPROVALS_STEP) || store_prune_observations(ledger->store) ||
           prune_events(ledger) || has_more;
}
