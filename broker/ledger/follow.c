#include "broker/ledger/follow.h"

#include "broker/ledger/history.h"

#include <assert.h>

static bool has_succeeded(Ledger *ledger) {
    assert(!ledger->is_open);
    if (!store_fault(ledger->store))
        return true;
    store_rollback(ledger->store);
    return false;
}

bool ledger_flushed_head(Ledger *ledger, int64_t flushed, int64_t *head) {
    *head = store_is_shared(ledger->store) ? store_flush_log(ledger->store) : flushed;
    return has_succeeded(ledger);
}

bool ledger_visit_events(Ledger *ledger, int64_t after, int64_t through, EventVisitor *visit, void *context) {
    EventRange range = {.after = after, .before = through + 1, .limit = through - after};
    ledger_read_events(ledger, range, visit, context);
    return has_succeeded(ledger);
}

bool ledger_visit_approvals(Ledger *ledger, int64_t after, int64_t through, StatusVisitor *visit,
                            void *context) {
    Rows rows = store_approval_events(ledger->store, after, through);
    Text approval_id;
    for (Status status; rows_next_approval_event(&rows, &approval_id, &status);)
        if (status)
            visit(approval_id, status, context);
    rows_deinit(&rows);
    return has_succeeded(ledger);
}
