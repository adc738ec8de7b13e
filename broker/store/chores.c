#include "broker/store/chores.h"

#include "broker/store/sql.h"

static const char CHORES[] =
    "SELECT (SELECT min(expires_at) FROM approval_rows WHERE status = 'pending'),"
    " (SELECT min(expires_at) FROM approval_rows WHERE status = 'approved'),"
    " (SELECT min(expires_at) FROM grant_rows WHERE status = 'active'),"
    " (SELECT min(expires_at) FROM charges WHERE expires_at < 9223372036854775807),"
    " (SELECT 0 FROM grant_rows WHERE sweep_after IS NOT NULL LIMIT 1),"
    " coalesce((SELECT 0 FROM idle_requests LIMIT 1), (SELECT 0 FROM idle_observations LIMIT 1),"
    "  (SELECT min(forget_at) FROM attempt_blocks WHERE forget_at IS NOT NULL)),"
    " (SELECT coalesce(min(time) FILTER (WHERE type <> 'audit.pruned'), CASE WHEN count(*) = ?1 THEN "
    "max(time) END)"
    "  FROM (SELECT time, type FROM events ORDER BY id LIMIT ?1) AS first)";

static Millis time_in(const Rows *rows, size_t column) {
    return rows->cells[column].type == MSGPACK_OBJECT_NIL ? FOR_EVER : cell_number(&rows->cells[column]);
}

Chores store_chores(Store *store, int64_t events) {
    CLEANUP(rows_deinit) Rows rows = sql_query(store, CHORES, CELLS(number_cell(events)));
    if (!rows_next(&rows, 7))
        return (Chores){FOR_EVER, FOR_EVER, FOR_EVER, FOR_EVER, FOR_EVER, FOR_EVER, FOR_EVER};
    return (Chores){time_in(&rows, 0), time_in(&rows, 1), time_in(&rows, 2), time_in(&rows, 3),
                    time_in(&rows, 4), time_in(&rows, 5), time_in(&rows, 6)};
}
