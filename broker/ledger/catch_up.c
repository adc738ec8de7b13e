/*
 * Every change comes with an event, and a request's counts change only with an event of that request. Most
 * requests stay on one host, so keeping them saves that host three round trips for each call.
 */
#include "broker/ledger/catch_up.h"

#include "broker/audit/digest.h"
#include "broker/ledger/requests.h"

enum {
    MOST_EVENTS = 2048
};

static bool may_change_anything(const Event *event) {
    return text_starts_with(event->type, TEXT("broker.")) || text_starts_with(event->type, TEXT("audit."));
}

/* False if the events do not tell what has changed, or do not go on from the head that the ledger knew. */
static bool forget_requests_written(Ledger *ledger, int64_t head) {
    CLEANUP(rows_deinit) Rows rows = store_event_outlines(ledger->store, ledger->head.id, head);
    Event event;
    if (!rows_next_outline(&rows, &event) || !text_equal(event.hash, hash_bytes(&ledger->head.hash)))
        return false;
    while (rows_next_outline(&rows, &event)) {
        if (may_change_anything(&event))
            return false;
        if (event.request_id.data)
            ledger_forget_request(ledger, event.request_id);
    }
    return true;
}

void ledger_catch_up(Ledger *ledger, int64_t head) {
    if (!ledger->knows_head || head - ledger->head.id > MOST_EVENTS || !forget_requests_written(ledger, head))
        cache_clear(&ledger->cache);
    cache_forget_kind(&ledger->cache, CACHED_COUNTER);
    cache_forget_kind(&ledger->cache, CACHED_LABELS);
}
