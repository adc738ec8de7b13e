#include "broker/ledger/ledger.h"

#include "broker/audit/chain.h"
#include "broker/ledger/attempts.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/flush.h"
#include "broker/ledger/limit_states.h"
#include "broker/ledger/pauses.h"
#include "broker/ledger/requests.h"
#include "broker/ledger/shared.h"

#include <stdlib.h>

enum {
    RETRY_AFTER_FAILURE_MS = 1000,
    KEPT_ROOM = 1 << 20,
};

Ledger *ledger_new(Store *store, LedgerSettings settings) {
    if (sodium_init() < 0)
        abort();
    Ledger *ledger = memory_new(sizeof *ledger);
    *ledger = (Ledger){.store = store, .settings = settings};
    randombytes_buf(&ledger->attempt_sample, sizeof ledger->attempt_sample);
    cache_init(&ledger->cache);
    arena_init(&ledger->arena);
    return ledger;
}

static void keep_only(Ledger *ledger, ActivePolicy *kept) {
    if (ledger->active != ledger->committed)
        active_policy_free(kept == ledger->active ? ledger->committed : ledger->active);
    ledger->active = ledger->committed = kept;
}

void ledger_free(Ledger *ledger) {
    if (!ledger)
        return;
    if (ledger->is_open)
        store_rollback(ledger->store);
    keep_only(ledger, ledger->committed);
    active_policy_free(ledger->active);
    other_policies_free(ledger->other_policies);
    cache_deinit(&ledger->cache);
    ledger_forget_pauses(ledger);
    recent_secrets_deinit(&ledger->recent_secrets);
    arena_deinit(&ledger->arena);
    buffer_deinit(&ledger->room);
    buffer_deinit(&ledger->open_attempts.items);
    buffer_deinit(&ledger->open_attempts.texts);
    loaded_blocks_clear(&ledger->attempt_blocks);
    free(ledger);
}

/* Returns the time by the store's clock. */
static Millis open_batch(Ledger *ledger) {
    Millis time = store_begin(ledger->store);
    ledger->is_open = true;
    ledger->batch++;
    if (store_is_shared(ledger->store))
        ledger_catch_up(ledger);
    else if (!ledger->knows_head)
        ledger->head = store_head(ledger->store);
    ledger->knows_head = true;
    ledger->base = ledger->head;
    return time;
}

static Millis latest_of(Millis a, Millis b) {
    return a > b ? a : b;
}

void ledger_begin(Ledger *ledger) {
    if (!ledger->is_open)
        ledger_read_clock(ledger, open_batch(ledger));
}

void ledger_begin_at(Ledger *ledger, Millis now) {
    if (!ledger->is_open)
        open_batch(ledger);
    ledger->now = latest_of(ledger->now, latest_of(now, ledger->head.time));
}

void ledger_clear_cache(Ledger *ledger) {
    ledger_save_counters(ledger);
    ledger->added_requests = NULL;
    cache_clear(&ledger->cache);
}

int64_t ledger_final_id(const Ledger *ledger, int64_t id) {
    return store_final_id(ledger->store, id);
}

bool ledger_commit(Ledger *ledger, Fault *fault) {
    if (!ledger->is_open)
        return true;
    ledger_save_counters(ledger);
    bool committed = store_commit(ledger->store, ledger->must_sync, fault);
    ledger->is_open = false;
    /* A new policy is flushed at once, while the old one can still be put back. */
    if (committed && ledger->active != ledger->committed)
        committed = ledger_flush(ledger, fault);
    /* If only the sync failed, the next batch sees these changes. It must sync them before it answers. */
    ledger->must_sync &= !committed;
    keep_only(ledger, committed ? ledger->active : ledger->committed);
    if (committed && store_is_shared(ledger->store))
        ledger_take_final_ids(ledger);
    if (!committed || cache_is_full(&ledger->cache))
        ledger_clear_cache(ledger);
    if (!committed) {
        ledger->knows_head = false;
        ledger->clock.is_saved &= ledger->clock.saved_in != ledger->batch;
        ledger_forget_pauses(ledger);
        ledger->head = ledger->base;
    }
    if (!committed && fault->code != FAULT_STALE) {
        ledger->due = ledger->now + RETRY_AFTER_FAILURE_MS;
        loaded_blocks_clear(&ledger->attempt_blocks);
    }
    if (ledger->room.capacity > KEPT_ROOM)
        buffer_deinit(&ledger->room);
    return committed;
}

void ledger_log(Ledger *ledger, Event *event, Caller caller) {
    const Load *load = &ledger->active->load;
    event->id = store_next_event_id(ledger->store, ledger->head.id);
    event->time = ledger->now;
    event->host = load->host;
    event->policy = load->policy;
    event->pid = caller.pid;
    event->uid = caller.uid;
    chain_prepare(event, &ledger->arena);
    Hash digest = chain_digest(event, &ledger->room);
    /* A shared store seals the row itself, once it knows the row before. */
    ledger->head = store_is_shared(ledger->store)
                       ? (Link){event->id, event->time, digest}
                       : chain_seal(&ledger->head.hash, event->id, event->time, &digest);
    event->hash = hash_bytes(&ledger->head.hash);
    int64_t request = ledger_enter_request(ledger, event);
    store_append(ledger->store, event, request, load->key);
    if (request != NO_NUMBER)
        ledger_note_attempt(ledger, event, request);
    ledger->must_sync |= ledger->settings.sync_always;
}

void ledger_remind(Ledger *ledger, Millis time) {
    if (time < ledger->due)
        ledger->due = time;
}
