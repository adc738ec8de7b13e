#include "broker/store/erasure.h"

#include "broker/store/sql.h"

void store_rewrite_event(Store *store, const Event *event) {
    sql_write(
        store,
        "UPDATE events SET args = ?2, details = ?3, resource = ?4, reason = ?5, erasure = ?6, salt = ?7,"
        " payload_digest = ?8, fingerprint = ?9, answer = ?10 WHERE id = ?1",
        CELLS(number_cell(event->id), text_cell(event->args), text_cell(event->details),
              text_cell(event->resource), text_cell(event->reason), text_cell(event->erasure),
              bytes_cell(event->salt), bytes_cell(event->payload_digest), number_cell(event->fingerprint),
              bytes_cell(event->answer)));
}

/* With OR in the place of UNION, PostgreSQL would read the whole table. */
#define OF_EVENT                                                                                             \
    "key IN (SELECT key FROM observations WHERE key = ?1 UNION ALL SELECT key FROM observations"             \
    " WHERE result_of = ?1 AND request_id = (SELECT request_id FROM event_rows WHERE id = ?1))"

bool store_has_observation(Store *store, int64_t event_id) {
    return sql_number(store, "SELECT 1 FROM observations WHERE size > 0 AND " OF_EVENT,
                      CELLS(number_cell(event_id))) == 1;
}

void store_erase_observation(Store *store, int64_t event_id) {
    sql_write(
        store,
        "UPDATE observations SET digests = NULL, size = 0, fingerprint = 0, is_partial = 1 WHERE " OF_EVENT,
        CELLS(number_cell(event_id)));
}

Hash store_previous_hash(Store *store, int64_t id) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, "SELECT hash FROM events WHERE id = ?1", CELLS(number_cell(id - 1)));
    if (!rows_next(&rows, 1) || cell_text(&rows.cells[0]).size != HASH_SIZE)
        return store_anchor(store).hash;
    Hash hash;
    memcpy(hash.bytes, cell_text(&rows.cells[0]).data, HASH_SIZE);
    return hash;
}

void store_rewrite_approval(Store *store, const Approval *approval, Text args) {
    sql_write(store,
              "UPDATE approval_rows SET resource = ?2, note = ?3, binding = ?4, masked = ?5, reason = ?6"
              " WHERE key = ?1",
              CELLS(number_cell(approval->key), text_cell(approval->resource), text_cell(approval->note),
                    bytes_cell(approval->binding), number_cell(approval->masked),
                    text_cell(approval->reason)));
    if (args.data)
        sql_write(store, "UPDATE approval_args SET args = ?2, parts = NULL WHERE key = ?1",
                  CELLS(number_cell(approval->key), text_cell(args)));
    else
        sql_write(store, "DELETE FROM approval_args WHERE key = ?1", CELLS(number_cell(approval->key)));
}

void store_replace_note(Store *store, const Event *event, Text note) {
    Value before = text_cell(event->reason), after = text_cell(note);
    if (event->grant_id.data)
        sql_write(store, "UPDATE grant_rows SET note = ?2 WHERE id = ?3 AND note = ?1",
                  CELLS(before, after, text_cell(event->grant_id)));
    if (event->approval_id.data)
        sql_write(store, "UPDATE vote_rows SET note = ?2 WHERE approval_id = ?3 AND note = ?1",
                  CELLS(before, after, text_cell(event->approval_id)));
    if (text_is(event->type, "broker.paused"))
        sql_write(store, "UPDATE pauses SET note = ?2 WHERE note = ?1", CELLS(before, after));
}
