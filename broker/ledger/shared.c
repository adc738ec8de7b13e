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
    prefetch(ledger, context);
    store_end_prefetch(store);

    ledger_begin(ledger);
    do {
        store_begin_prefetch(store);
        prefetch(ledger, context);
    } while (store_end_prefetch(store));
}

/* Most requests stay on one host, which need not read them again. */
void ledger_catch_up(Ledger *ledger) {
    Changes changes = store_changes(ledger->store);
    if (changes.everything) {
        ledger_clear_cache(ledger);
        ledger_forget_pauses(ledger);
    }
    for (size_t i = 0; i < changes.count; i++)
        ledger_forget_request(ledger, changes.requests[i]);
    cache_forget_kind(&ledger->cache, CACHED_COUNTER);
    cache_forget_kind(&ledger->cache, CACHED_LABELS);
    cache_forget_kind(&ledger->cache, CACHED_OUTCOME);
    ledger->head = store_known_head(ledger->store);
}

void ledger_take_final_ids(Ledger *ledger) {
    ledger->head = store_known_head(ledger->store);
    ledger_finalize_requests(ledger);
}
