#include "broker/ledger/history.h"

#include "broker/store/approvals.h"

void ledger_read_events(Ledger *ledger, EventRange range, EventVisitor *visit, void *context) {
    CLEANUP(rows_deinit) Rows rows = store_events(ledger->store, range);
    for (Event event; rows_next_event(&rows, &event) && visit(&event, context);)
        continue;
}

int64_t ledger_last_event_before(Ledger *ledger, Millis time) {
    return store_last_event_before(ledger->store, time);
}

int64_t ledger_pruned_through(Ledger *ledger) {
    return store_anchor(ledger->store).id;
}

/* A file has one broker, whatever names its machine has had. */
static void read_hosts(Ledger *ledger, StoreStatus *status) {
    status->hosts = &ledger->active->load;
    status->host_count = 1;
    if (!store_is_shared(ledger->store))
        return;
    CLEANUP(buffer_deinit) Buffer hosts = {0};
    CLEANUP(rows_deinit) Rows rows = store_latest_loads(ledger->store);
    for (Load load; rows_next_load(&rows, &load); buffer_add(&hosts, &load, sizeof load)) {
        load.host = text_copy(&ledger->arena, load.host);
        load.policy = text_copy(&ledger->arena, load.policy);
    }
    status->hosts = (const Load *)text_copy(&ledger->arena, buffer_text(&hosts)).data;
    status->host_count = hosts.size / sizeof(Load);
}

StoreStatus ledger_store_status(Ledger *ledger) {
    Store *store = ledger->store;
    StoreStatus status = {.kind = store_kind(store),
                          .size = store_measure(store),
                          .flushes_every_answer = ledger->settings.sync_always || store_is_shared(store),
                          .pending_approvals = store_queue(store).count};
    read_hosts(ledger, &status);
    return status;
}
