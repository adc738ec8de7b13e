#include "broker/ledger/access.h"

#include "broker/store/openers.h"

bool ledger_was_opened_by(Ledger *ledger, const Lineage *lineage, Text approval_id) {
    return approval_id.data && lineage_has(lineage, store_opener(ledger->store, approval_id));
}

bool ledger_has_pending_from(Ledger *ledger, const Lineage *lineage, Text request_id, Text session_id) {
    if (!request_id.data && !session_id.data)
        return false;
    CLEANUP(rows_deinit) Rows rows = store_pending_openers(ledger->store, request_id, session_id);
    for (ProcessId opener; rows_next_opener(&rows, &opener);)
        if (lineage_has(lineage, opener))
            return true;
    return false;
}
