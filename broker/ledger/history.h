/* The committed log, and the state of the store, as an admin method reads them in its batch. */
#pragma once

#include "broker/ledger/follow.h"

void ledger_read_events(Ledger *ledger, EventRange range, EventVisitor *visit, void *context);
/* The id of the last event before a time. */
int64_t ledger_last_event_before(Ledger *ledger, Millis time);
/* The id of the last event that pruning has removed, or 0. */
int64_t ledger_pruned_through(Ledger *ledger);

typedef struct StoreStatus {
    const char *kind;
    StoreSize size;
    bool flushes_every_answer;
    int64_t pending_approvals;
    const Load *hosts; /* what each broker last loaded, the latest first */
    size_t host_count;
} StoreStatus;

StoreStatus ledger_store_status(Ledger *ledger);
