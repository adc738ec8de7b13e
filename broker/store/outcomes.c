#include "broker/store/outcomes.h"

#include "broker/store/sql.h"

int64_t store_find_outcome(Store *store, int64_t call_event_id, int64_t among) {
    return sql_number(
        store,
        "SELECT id FROM (SELECT id, parent_id, type FROM events"
        " WHERE request = (SELECT request FROM events WHERE id = ?1) AND id > ?1"
        " ORDER BY id DESC LIMIT ?2) AS recent"
        " WHERE parent_id = ?1 AND type IN ('tool.completed', 'tool.failed', 'cost.recorded') LIMIT 1",
        CELLS(number_cell(call_event_id), number_cell(among)));
}
