#include "broker/store/prune.h"

#include "broker/store/sql.h"
#include "proto/base/buffer.h"

int64_t store_activity_noted_through(Store *store) {
    return sql_number(store, "SELECT touched_through FROM totals", NO_CELLS);
}

void store_note_activity(Store *store, int64_t after, int64_t through) {
    store->may_use_reserve = true;
    /* Without the last test, SQLite would read the labels of every session. */
    sql_write(
        store,
        "UPDATE labels SET active_through = seen.last FROM (SELECT session_id, max(id) AS last FROM events"
        " WHERE id > ?1 AND id <= ?2 AND session_id IS NOT NULL GROUP BY session_id) AS seen"
        " WHERE scope = 'session' AND owner = seen.session_id"
        " AND owner IN (SELECT session_id FROM events WHERE id > ?1 AND id <= ?2)",
        CELLS(number_cell(after), number_cell(through)));
    sql_write(store,
              "UPDATE observed_sessions SET active_through = seen.last"
              " FROM (SELECT session_id AS owner, max(id) AS last FROM events"
              " WHERE id > ?1 AND id <= ?2 AND session_id IS NOT NULL GROUP BY session_id) AS seen"
              " WHERE session_id = seen.owner"
              " AND session_id IN (SELECT session_id FROM events WHERE id > ?1 AND id <= ?2)",
              CELLS(number_cell(after), number_cell(through)));
    sql_write(store, "UPDATE totals SET touched_through = ?1", CELLS(number_cell(through)));
}

int64_t store_prunable_through(Store *store, Millis cutoff, int64_t at_most) {
    /*
     * A full step is pruned whatever it holds. Otherwise a long run of audit.pruned rows would stop pruning
     * for ever.
     */
    return sql_number(
        store,
        "SELECT CASE WHEN count(*) = ?2 OR count(*) FILTER (WHERE type <> 'audit.pruned') > 0"
        " THEN max(id) END"
        " FROM (SELECT id, time, type FROM events ORDER BY id LIMIT ?2) AS first WHERE time < ?1",
        CELLS(number_cell(cutoff), number_cell(at_most)));
}

/* Whether the request or session has an approval or a grant that a call could still use. */
#define HAS_LIVE(column, owner)                                                                              \
    "(EXISTS (SELECT 1 FROM approval_rows WHERE status = 'pending' AND " column " = " owner ")"              \
    " OR EXISTS (SELECT 1 FROM approval_rows WHERE status = 'approved' AND " column " = " owner ")"          \
    " OR EXISTS (SELECT 1 FROM grant_rows WHERE status = 'active' AND " column " = " owner "))"

/*
 * A request with a live approval or grant is not idle. It is looked at again when the event that ends that is
 * pruned.
 */
#define IDLE(column)                                                                                         \
    "(SELECT " column " FROM requests r WHERE key IN (SELECT request FROM events WHERE id <= ?1)"            \
    " AND NOT EXISTS (SELECT 1 FROM events WHERE request = r.key AND id > ?1)"                               \
    " AND NOT " HAS_LIVE("request_id", "r.request_id") ")"

/* Another host may have logged an event of the session since its activity was noted. */
#define IDLE_SESSIONS                                                                                        \
    "(SELECT session_id FROM events old WHERE id <= ?1 AND session_id IS NOT NULL"                           \
    " AND session_id NOT IN (SELECT session_id FROM events"                                                  \
    "  WHERE id > (SELECT touched_through FROM totals) AND session_id IS NOT NULL))"

/* An observation goes with the last of its request and its session. */
#define IDLE_OBSERVATIONS                                                                                    \
    "SELECT key FROM observations o WHERE key IN ("                                                          \
    " SELECT key FROM observations WHERE request_id IN " IDLE(                                               \
        "request_id") " UNION ALL"                                                                           \
                      " SELECT key FROM observations WHERE session_id IN (SELECT session_id FROM events e "  \
                      "WHERE id <= ?1"                                                                       \
                      "  AND NOT EXISTS (SELECT 1 FROM observed_sessions WHERE session_id = e.session_id)))" \
                      " AND NOT EXISTS (SELECT 1 FROM observed_sessions WHERE session_id = o.session_id)"    \
                      " AND NOT EXISTS (SELECT 1 FROM requests JOIN events ON request = requests.key"        \
                      "  WHERE request_id = o.request_id AND id > ?1)"                                       \
                      " AND NOT " HAS_LIVE("request_id", "o.request_id")

/*
 * A limit with no window keeps a request's counters as long as its counts. Their keys start with its id. An
 * id that JSON would escape is left alone, since as it stands it could spell the key of another.
 */
#define IDLE_CHARGES                                                                                         \
    "(SELECT counter, limit_id, expires_at FROM (SELECT id FROM limits WHERE shape LIKE '% window 0 %') AS " \
    "l"                                                                                                      \
    " CROSS JOIN " IDLE("request_id") " AS idle CROSS JOIN charges WHERE limit_id = l.id"                    \
                                      " AND counter > '{\"request\":\"' || request_id || '\"' AND counter "  \
                                      "< '{\"request\":\"' || request_id || '#'"                             \
                                      " AND request_id = replace(replace(request_id, '\"', ''), '\\', ''))"

static const char *const STEPS[] = {
    ("INSERT INTO counts (request, folded, tool, calls)"
     " SELECT request, lower(tool), min(tool), max(count) FROM events"
     " WHERE id <= ?1 AND count IS NOT NULL GROUP BY request, lower(tool)"
     " ON CONFLICT (request, folded) DO UPDATE SET calls = excluded.calls WHERE excluded.calls > "
     "counts.calls"),
    ("DELETE FROM charges WHERE (counter, limit_id, expires_at) IN " IDLE_CHARGES),
    ("DELETE FROM counts WHERE request IN " IDLE("key")),
    ("DELETE FROM labels WHERE scope = 'request' AND owner IN " IDLE("request_id")),
    ("DELETE FROM labels WHERE scope = 'session' AND owner IN " IDLE_SESSIONS " AND active_through <= ?1"
     " AND NOT " HAS_LIVE("session_id", "labels.owner")),
    ("DELETE FROM observed_sessions WHERE session_id IN " IDLE_SESSIONS " AND active_through <= ?1"
     " AND NOT " HAS_LIVE("session_id", "observed_sessions.session_id")),
    ("INSERT INTO idle_observations (key) " IDLE_OBSERVATIONS " ON CONFLICT DO NOTHING"),
    ("INSERT INTO idle_requests (request_id, through) SELECT request_id, ?1 FROM " IDLE(
        "request_id") " AS idle"
                      " WHERE EXISTS (SELECT 1 FROM approval_rows WHERE request_id = idle.request_id)"
                      " ON CONFLICT (request_id) DO UPDATE SET through = excluded.through"),
    ("DELETE FROM grant_rows WHERE status <> 'active' AND id IN (SELECT grant_id FROM events WHERE id <= "
     "?1)"),
    ("DELETE FROM requests WHERE key IN " IDLE("key")),
    "DELETE FROM reservations WHERE event <= ?1",
    "DELETE FROM events WHERE id <= ?1",
};

void store_prune(Store *store, const Event *through, Millis forget_attempts_at) {
    store->may_use_reserve = true;
    sql_write(store, "UPDATE attempt_blocks SET forget_at = ?2 WHERE request_id IN " IDLE("request_id"),
              CELLS(number_cell(through->id), number_cell(forget_attempts_at)));
    for (size_t i = 0; i < COUNT_OF(STEPS); i++)
        sql_write(store, STEPS[i], CELLS(number_cell(through->id)));
    sql_write(store, "UPDATE totals SET pruned_through = ?1, pruned_hash = ?2",
              CELLS(number_cell(through->id), bytes_cell(through->hash)));
}

#define FIRST_IDLE "(SELECT request_id, through FROM idle_requests ORDER BY request_id LIMIT ?1)"

/* The keys of the next few approvals to go, as int64_t. Their arguments may be megabytes each. */
static void next_idle_approvals(Store *store, int64_t at_most, Buffer *keys) {
    enum {
        MOST_BYTES = 8 << 20
    };
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store,
                          "SELECT key, size FROM " FIRST_IDLE " AS idle CROSS JOIN approval_rows a"
                          " WHERE a.request_id = idle.request_id AND key <= through LIMIT ?1",
                          CELLS(number_cell(at_most)));
    for (int64_t bytes = 0; bytes < MOST_BYTES && rows_next(&rows, 2); bytes += cell_number(&rows.cells[1])) {
        int64_t key = cell_number(&rows.cells[0]);
        buffer_add(keys, &key, sizeof key);
    }
}

bool store_prune_approvals(Store *store, int64_t at_most) {
    static const char *const DELETIONS[] = {
        "DELETE FROM vote_rows WHERE approval_id = (SELECT id FROM approval_rows WHERE key = ?1)",
        "DELETE FROM approval_args WHERE key = ?1",
        "DELETE FROM approval_rows WHERE key = ?1",
    };
    if (sql_number(store, "SELECT 1 FROM idle_requests LIMIT 1", NO_CELLS) == NO_NUMBER)
        return false;
    CLEANUP(buffer_deinit) Buffer keys = {0};
    next_idle_approvals(store, at_most, &keys);
    for (size_t i = 0; i < keys.size / sizeof(int64_t); i++)
        for (size_t step = 0; step < COUNT_OF(DELETIONS); step++)
            sql_write(store, DELETIONS[step], CELLS(number_cell(((const int64_t *)keys.data)[i])));
    sql_write(store,
              "DELETE FROM idle_requests WHERE request_id IN (SELECT request_id FROM " FIRST_IDLE " AS idle"
              " WHERE NOT EXISTS (SELECT 1 FROM approval_rows WHERE request_id = idle.request_id AND key <= "
              "through))",
              CELLS(number_cell(at_most)));
    return true;
}

bool store_prune_observations(Store *store) {
    /*
     * One step removes up to 8 MB of digests. A single observation has at most 2 MB, so a step always removes
     * some.
     */
    int64_t last =
        sql_number(store,
                   "SELECT max(key) FROM (SELECT key, sum(size) OVER (ORDER BY key) AS so_far"
                   " FROM (SELECT key FROM idle_observations ORDER BY key LIMIT 512) AS idle"
                   " LEFT JOIN observations USING (key)) AS first WHERE coalesce(so_far, 0) <= 1000000",
                   NO_CELLS);
    if (last == NO_NUMBER)
        return false;
    sql_write(store,
              "DELETE FROM observations WHERE key IN (SELECT key FROM idle_observations WHERE key <= ?1)",
              CELLS(number_cell(last)));
    sql_write(store, "DELETE FROM idle_observations WHERE key <= ?1", CELLS(number_cell(last)));
    return true;
}
