#include "broker/ledger/shared.h"

#include "broker/ledger/pauses.h"
#include "broker/ledger/requests.h"

#include <assert.h>

/* The head comes first, so that the commit's check covers every change that the later queries could see. */
void ledger_load(Ledger *ledger, void (*prefetch)(Ledger *ledger, void *context), void *context) {
    Store *store = ledger->store;
    assert(!ledger->is_open);
    store_begin_prefetch(store);
    store_begin(store);
    store_head(store);
    if (ledger->knows_head)
        rows_skip(store_changed_requests(store, &ledger->position));
    prefetch(ledger, context);
    store_end_prefetch(store);

    ledger_begin(ledger);
    do {
        store_begin_prefetch(store);
        prefetch(ledger, context);
    } while (store_end_prefetch(store));
}

/* Most requests stay on one host, which need not read them again. False if anything may have changed. */
static bool forget_changed_requests(Ledger *ledger) {
    CLEANUP(rows_deinit) Rows rows = store_changed_requests(ledger->store, &ledger->position);
    for (Text request_id; rows_next_changed_request(&rows, &request_id);) {
        if (!request_id.data)
            return false;
        ledger_forget_request(ledger, request_id);
    }
    return true;
}

void ledger_catch_up(Ledger *ledger) {
    ledger->head = store_head(ledger->store);
    if (!ledger->knows_head || !forget_changed_requests(ledger)) {
        ledger_clear_cache(ledger);
        ledger_forget_pauses(ledger);
    }
    cache_forget_kind(&ledger->cache, CACHED_COUNTER);
    cache_forget_kind(&ledger->cache, CACHED_LABELS);
    ledger->knows_head = true;
}

void ledger_take_final_ids(Ledger *ledger) {
    if (ledger->head.id == ledger->position.seen)
        return;
    store_advance(ledger->store, &ledger->position);
    ledger->head = ledger->position.head;
    ledger_finalize_requests(ledger);
}
