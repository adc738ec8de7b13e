#include "broker/store/requests.h"

#include "broker/store/sql.h"

int64_t store_find_request(Store *store, Text request_id) {
    return sql_number(store, "SELECT key FROM requests WHERE request_id = ?1", CELLS(text_cell(request_id)));
}

void store_add_request(Store *store, int64_t key, Text request_id) {
    sql_insert(store, "INSERT INTO requests (key, request_id) VALUES (?1, ?2)",
               CELLS(number_cell(key), text_cell(request_id)));
}

int64_t store_request_length(Store *store, int64_t key) {
    return sql_number(store,
                      "SELECT count(*) FROM (SELECT 1 FROM events WHERE request = ?1 LIMIT ?2) AS first",
                      CELLS(number_cell(key), number_cell(SHORT_REQUEST)));
}

int64_t store_load_count(Store *store, int64_t request, Text folded) {
    return sql_number(
        store,
        "SELECT coalesce(max(calls), 0) FROM ("
        " SELECT calls FROM counts WHERE request = ?1 AND folded = ?2 UNION ALL"
        " SELECT count FROM (SELECT tool, count FROM events WHERE request = ?1 ORDER BY id LIMIT ?3)"
        " AS first WHERE lower(tool) = ?2) AS known",
        CELLS(number_cell(request), text_cell(folded), number_cell(SHORT_REQUEST)));
}

void store_save_count(Store *store, int64_t request, Text folded, Text tool, int64_t calls) {
    sql_insert(store,
               "INSERT INTO counts (request, folded, tool, calls) VALUES (?1, ?2, ?3, ?4)"
               " ON CONFLICT (request, folded) DO UPDATE SET calls = excluded.calls",
               CELLS(number_cell(request), text_cell(folded), text_cell(tool), number_cell(calls)));
}

Rows store_labels(Store *store, Text scope, Text owner) {
    return sql_query(store, "SELECT label FROM labels WHERE scope = ?1 AND owner = ?2",
                     CELLS(text_cell(scope), text_cell(owner)));
}

bool rows_next_label(Rows *rows, Text *label) {
    if (!rows_next(rows, 1))
        return false;
    *label = cell_text(&rows->cells[0]);
    return true;
}

void store_add_label(Store *store, Text scope, Text owner, Text label, int64_t event) {
    sql_write(store,
              "INSERT INTO labels (scope, owner, label, active_through) VALUES (?1, ?2, ?3, ?4) ON CONFLICT "
              "DO NOTHING",
              CELLS(text_cell(scope), text_cell(owner), text_cell(label), number_cell(event)));
}
