#include "broker/store/observations.h"

#include "broker/store/sql.h"

#define IN_SCOPE                                                                                             \
    " FROM observations WHERE key IN (SELECT key FROM observations WHERE request_id = ?1"                    \
    " UNION ALL SELECT key FROM observations WHERE session_id = ?2)"

DigestKey store_digest_key(Store *store) {
    DigestKey key = {0};
    CLEANUP(rows_deinit) Rows rows = sql_query(store, "SELECT secret FROM digest_key", NO_CELLS);
    Text secret = rows_next(&rows, 1) ? cell_text(&rows.cells[0]) : NO_TEXT;
    if (secret.size == sizeof key.bytes)
        memcpy(key.bytes, secret.data, secret.size);
    else
        store_fail(store, "the table digest_key is damaged");
    return key;
}

ObservedSoFar store_observed_so_far(Store *store, const Observation *next, int64_t fingerprint) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(
        store,
        "SELECT count(*), CAST(sum(size) AS bigint), CAST(sum(size) FILTER (WHERE source = ?3) AS bigint),"
        " count(*) FILTER (WHERE kind = 1 AND source = ?3 AND request_id = ?1),"
        " count(*) FILTER (WHERE kind = 1 AND source = ?3 AND key = ?4),"
        " count(*) FILTER (WHERE fingerprint = ?5 AND request_id = ?1 AND (session_id = ?2 OR ?2 IS NULL)),"
        " count(*) FILTER (WHERE fingerprint = ?5 AND session_id = ?2),"
        " count(*) FILTER (WHERE source = '')" IN_SCOPE,
        CELLS(text_cell(next->request_id), text_cell(next->session_id), text_cell(next->source),
              number_cell(next->call), number_cell(fingerprint)));
    if (!rows_next(&rows, 8))
        return (ObservedSoFar){0};
    const Value *cells = rows.cells;
    return (ObservedSoFar){value_integer(&cells[0]), value_integer(&cells[1]), value_integer(&cells[2]),
                           value_integer(&cells[3]), value_integer(&cells[4]), value_integer(&cells[5]),
                           value_integer(&cells[6]), value_integer(&cells[7])};
}

void store_add_observation(Store *store, const Observation *observation, int64_t fingerprint,
                           int64_t active_through) {
    Text digests = observation->digests;
    sql_write(
        store,
        "INSERT INTO observations (key, request_id, session_id, source, alias, kind, result_of,"
        " is_partial, fingerprint, size, digests) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
        CELLS(number_cell(observation->key), text_cell(observation->request_id),
              text_cell(observation->session_id), text_cell(observation->source),
              text_cell(observation->alias), number_cell(observation->kind), number_cell(observation->call),
              number_cell(observation->is_partial), number_cell(fingerprint),
              number_cell((int64_t)digests_count(digests)), bytes_cell(digests.size ? digests : NO_TEXT)));
    if (observation->session_id.data)
        sql_write(store,
                  "INSERT INTO observed_sessions (session_id, active_through) VALUES (?1, ?2)"
                  " ON CONFLICT DO NOTHING",
                  CELLS(text_cell(observation->session_id), number_cell(active_through)));
}

Rows store_observations(Store *store, Text request_id, Text session_id, int64_t before) {
    return sql_query(store,
                     "SELECT key, source, alias, kind, result_of, is_partial, digests" IN_SCOPE
                     " AND key < ?3 ORDER BY key",
                     CELLS(text_cell(request_id), text_cell(session_id), number_cell(before)));
}

bool rows_next_observation(Rows *rows, Observation *observation) {
    if (!rows_next(rows, 7))
        return false;
    const Value *cells = rows->cells;
    *observation = (Observation){
        .key = cell_number(&cells[0]),
        .source = text_or(cell_text(&cells[1]), TEXT("")),
        .alias = cell_text(&cells[2]),
        .kind = (ObservationKind)cell_number(&cells[3]),
        .call = cell_number(&cells[4]),
        .is_partial = cell_number(&cells[5]),
        .digests = cell_text(&cells[6]),
    };
    return true;
}
