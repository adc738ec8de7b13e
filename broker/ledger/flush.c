#include "broker/ledger/flush.h"

#include "broker/store/shared.h"

int64_t ledger_last_commit(Ledger *ledger) {
    return store_last_durable_commit(ledger->store);
}

FlushState ledger_flush_state(Ledger *ledger, int64_t commit, Fault *fault) {
    return store_flush_state(ledger->store, commit, fault);
}

void ledger_start_flush(Ledger *ledger) {
    store_flush(ledger->store, false);
}

bool ledger_flush(Ledger *ledger, Fault *fault) {
    store_flush(ledger->store, true);
    return ledger_flush_state(ledger, ledger_last_commit(ledger), fault) == FLUSH_DONE;
}

const Fault *ledger_checkpoint(Ledger *ledger) {
    return store_checkpoint(ledger->store);
}

void ledger_check_health(Ledger *ledger) {
    ledger->must_sync |= store_probe(ledger->store);
}

int ledger_news_fd(Ledger *ledger) {
    return store_news_fd(ledger->store);
}

void ledger_take_news(Ledger *ledger) {
    store_take_news(ledger->store);
}

bool ledger_is_shared(const Ledger *ledger) {
    return store_is_shared(ledger->store);
}
