#include "broker/store/attempts.h"

#include "broker/store/sql.h"

void store_add_attempt_block(Store *store, Text request_id, AttemptBlock block) {
    /* Two hosts may index the same events. */
    sql_write(store,
              "INSERT INTO attempt_blocks (request_id, last_event, entries) VALUES (?1, ?2, ?3)"
              " ON CONFLICT (request_id, last_event) DO NOTHING",
              CELLS(text_cell(request_id), number_cell(block.last_event), bytes_cell(block.entries)));
}

Rows store_attempt_blocks(Store *store, Text request_id, int64_t after) {
    return sql_query(store,
                     "SELECT last_event, entries FROM attempt_blocks WHERE request_id = ?1 AND last_event > "
                     "?2 ORDER BY last_event",
                     CELLS(text_cell(request_id), number_cell(after)));
}

bool rows_next_attempt_block(Rows *rows, AttemptBlock *block) {
    if (!rows_next(rows, 2))
        return false;
    *block = (AttemptBlock){cell_number(&rows->cells[0]), cell_text(&rows->cells[1])};
    return true;
}

bool store_forget_attempt_blocks(Store *store, Millis now, int64_t at_most) {
    if (sql_number(store, "SELECT 1 FROM attempt_blocks WHERE forget_at <= ?1 LIMIT 1",
                   CELLS(number_cell(now))) == NO_NUMBER)
        return false;
    sql_write(store,
              "DELETE FROM attempt_blocks WHERE (request_id, last_event) IN"
              " (SELECT request_id, last_event FROM attempt_blocks WHERE forget_at <= ?1 LIMIT ?2)",
              CELLS(number_cell(now), number_cell(at_most)));
    return true;
}

#define LAST_INDEXED(request_id)                                                                             \
    "(SELECT coalesce(max(last_event), 0) FROM attempt_blocks b WHERE b.request_id = " request_id ")"

Rows store_unindexed_attempts(Store *store, Text request_id, int64_t limit) {
    return sql_query(
        store,
        "SELECT id, attempt FROM events WHERE request = (SELECT key FROM requests WHERE request_id = ?1)"
        " AND id > " LAST_INDEXED("?1") " ORDER BY id LIMIT ?2",
        CELLS(text_cell(request_id), number_cell(limit)));
}

bool rows_next_unindexed_attempt(Rows *rows, AttemptRow *row) {
    if (!rows_next(rows, 2))
        return false;
    *row = (AttemptRow){cell_number(&rows->cells[0]), cell_text(&rows->cells[1])};
    return true;
}

/* Without MATERIALIZED, SQLite would walk the whole index of requests. */
Rows store_attempts_to_prune(Store *store, int64_t through) {
    return sql_query(store,
                     "WITH e AS MATERIALIZED (SELECT id, request, attempt FROM events"
                     " WHERE id <= ?1 AND attempt IS NOT NULL AND decision = 'allow')"
                     " SELECT e.id, attempt, r.request_id,"
                     " (SELECT 1 FROM events WHERE request = e.request AND id > ?1 LIMIT 1)"
                     " FROM e CROSS JOIN requests r WHERE r.key = e.request"
                     " AND e.id > " LAST_INDEXED("r.request_id") " ORDER BY e.request, e.id",
                     CELLS(number_cell(through)));
}

bool rows_next_attempt_to_prune(Rows *rows, AttemptRow *row) {
    if (!rows_next(rows, 4))
        return false;
    *row = (AttemptRow){cell_number(&rows->cells[0]), cell_text(&rows->cells[1]), cell_text(&rows->cells[2]),
                        cell_number(&rows->cells[3]) != NO_NUMBER};
    return true;
}
