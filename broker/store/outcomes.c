#include "broker/store/outcomes.h"

#include "broker/store/sql.h"

LoggedOutcome store_find_outcome(Store *store, int64_t call_event_id, int64_t among) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(
        store,
        "SELECT id, CASE WHEN details LIKE '%\"resent\":true%' THEN 1 ELSE 0 END"
        " FROM (SELECT id, parent_id, type, details FROM events"
        " WHERE request = (SELECT request FROM events WHERE id = ?1) AND id > ?1"
        " ORDER BY id DESC LIMIT ?2) AS recent"
        " WHERE parent_id = ?1 AND type IN ('tool.completed', 'tool.failed', 'cost.recorded') LIMIT 1",
        CELLS(number_cell(call_event_id), number_cell(among)));
    if (!rows_next(&rows, 2))
        return (LoggedOutcome){NO_NUMBER};
    return (LoggedOutcome){cell_number(&rows.cells[0]), cell_number(&rows.cells[1]) == 1};
}
