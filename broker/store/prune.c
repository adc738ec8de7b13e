#include "broker/store/prune.h"

#include "broker/store/sql.h"

bool store_note_activity(Store *store, int64_t head, int64_t at_most) {
    int64_t after = sql_number(store, "SELECT touched_through FROM totals", NO_CELLS);
    int64_t through = head - after > at_most ? after + at_most : head;
    /* Without the last test, SQLite would read the labels of every session. */
    sql_write(
        store,
        "UPDATE labels SET active_through = seen.last FROM (SELECT session_id, max(id) AS last FROM events"
        " WHERE id > ?1 AND id <= ?2 AND session_id IS NOT NULL GROUP BY session_id) AS seen"
        " WHERE scope = 'session' AND owner = seen.session_id"
        " AND owner IN (SELECT session_id FROM events WHERE id > ?1 AND id <= ?2)",
        CELLS(number_cell(after), number_cell(through)));
    sql_write(store, "UPDATE totals SET touched_through = ?1", CELLS(number_cell(through)));
    return through == head;
}

int64_t store_prunable_through(Store *store, Millis cutoff, int64_t at_most) {
    /* A full step goes whatever it holds, or a long run of audit.pruned rows would stop pruning for ever. */
    return sql_number(
        store,
        "SELECT CASE WHEN count(*) = ?2 OR count(*) FILTER (WHERE type <> 'audit.pruned') > 0"
        " THEN max(id) END"
        " FROM (SELECT id, time, type FROM events ORDER BY id LIMIT ?2) AS first WHERE time < ?1",
        CELLS(number_cell(cutoff), number_cell(at_most)));
}

/* It may hold NULL, which matches nothing. To leave that out would make SQLite read the whole index. */
#define IDLE_KEYS                                                                                            \
    "(SELECT request FROM events old WHERE id <= ?1"                                                         \
    " AND NOT EXISTS (SELECT 1 FROM events WHERE request = old.request AND id > ?1))"
#define IDLE_IDS "(SELECT request_id FROM requests WHERE key IN " IDLE_KEYS ")"
#define OLD_SESSIONS "(SELECT session_id FROM events WHERE id <= ?1)"
#define ENDED_APPROVALS                                                                                      \
    " FROM approval_rows WHERE request_id IN " IDLE_IDS " AND status NOT IN ('pending', 'approved')"

/* A live approval or grant stays. It has its turn when the event that ends it goes. */
static const char *const STEPS[] = {
    ("INSERT INTO counts SELECT request, lower(tool), min(tool), max(count) FROM events"
     " WHERE id <= ?1 AND count IS NOT NULL GROUP BY request, lower(tool)"
     " ON CONFLICT (request, folded) DO UPDATE SET calls = excluded.calls WHERE excluded.calls > "
     "counts.calls"),
    ("DELETE FROM counts WHERE request IN " IDLE_KEYS),
    ("DELETE FROM labels WHERE scope = 'request' AND owner IN " IDLE_IDS),
    ("DELETE FROM labels WHERE scope = 'session' AND owner IN " OLD_SESSIONS " AND active_through <= ?1"),
    ("DELETE FROM approval_args WHERE key IN (SELECT key" ENDED_APPROVALS ")"),
    ("DELETE" ENDED_APPROVALS),
    "DELETE FROM grant_rows WHERE status <> 'active' AND key <= ?1",
    ("DELETE FROM requests WHERE key IN " IDLE_KEYS),
    "DELETE FROM reservations WHERE event <= ?1",
    "DELETE FROM events WHERE id <= ?1",
};

void store_prune(Store *store, const Event *through) {
    for (size_t i = 0; i < COUNT_OF(STEPS); i++)
        sql_write(store, STEPS[i], CELLS(number_cell(through->id)));
    sql_write(store, "UPDATE totals SET pruned_through = ?1, pruned_hash = ?2",
              CELLS(number_cell(through->id), bytes_cell(through->hash)));
}
