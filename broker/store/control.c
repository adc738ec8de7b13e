#include "broker/store/control.h"

#include "broker/store/record.h"

#define FIELD(record, member, type)                                                                          \
    { #member, FIELD_##type, offsetof(record, member) }

static const Field LOAD_FIELDS[] = {FIELD(Load, key, NUMBER), FIELD(Load, time, TIME),
                                    FIELD(Load, host, TEXT), FIELD(Load, policy, TEXT)};
static const Shape LOAD = {LOAD_FIELDS, COUNT_OF(LOAD_FIELDS)};

static const Field PAUSE_FIELDS[] = {FIELD(Pause, scope, TEXT), FIELD(Pause, pattern, TEXT),
                                     FIELD(Pause, since, TIME), FIELD(Pause, by, TEXT),
                                     FIELD(Pause, note, TEXT)};
static const Shape PAUSE = {PAUSE_FIELDS, COUNT_OF(PAUSE_FIELDS)};

void store_add_load(Store *store, Load *load, Text source) {
    store->may_use_reserve = true;
    load->key = sql_number(store, "SELECT coalesce(max(key), 0) + 1 FROM loads", NO_CELLS);
    sql_write(store, "INSERT INTO loads (key, time, host, policy) VALUES (?1, ?2, ?3, ?4)",
              CELLS(number_cell(load->key), number_cell(load->time), text_cell(load->host),
                    text_cell(load->policy)));
    if (load->policy.data)
        sql_write(store, "INSERT INTO policies (digest, source) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                  CELLS(text_cell(load->policy), text_cell(source)));
}

Rows store_latest_loads(Store *store) {
    return sql_query(store,
                     "SELECT key, time, host, policy FROM loads"
                     " WHERE key IN (SELECT max(key) FROM loads GROUP BY host) ORDER BY key DESC LIMIT 100",
                     NO_CELLS);
}

bool rows_next_load(Rows *rows, Load *load) {
    return record_next(&LOAD, rows, load, NULL);
}

Rows store_policy_texts(Store *store) {
    return sql_query(store,
                     "SELECT policy, source FROM (SELECT DISTINCT policy FROM loads WHERE policy IS NOT NULL)"
                     " AS loaded LEFT JOIN policies ON digest = policy",
                     NO_CELLS);
}

bool rows_next_policy_text(Rows *rows, Text *digest, Text *source) {
    if (!rows_next(rows, 2))
        return false;
    *digest = cell_text(&rows->cells[0]);
    *source = cell_text(&rows->cells[1]);
    return true;
}

Rows store_pauses(Store *store) {
    return sql_query(store, "SELECT scope, pattern, since, paused_by, note FROM pauses ORDER BY since",
                     NO_CELLS);
}

bool rows_next_pause(Rows *rows, Arena *arena, Pause *pause) {
    return record_next(&PAUSE, rows, pause, arena);
}

void store_add_pause(Store *store, const Pause *pause, Arena *arena) {
    sql_write(store,
              "INSERT INTO pauses (scope, pattern, since, paused_by, note) VALUES (?1, ?2, ?3, ?4, ?5)"
              " ON CONFLICT DO NOTHING",
              record_cells(&PAUSE, pause, arena));
}

void store_drop_pause(Store *store, const Pause *pause) {
    sql_write(store, "DELETE FROM pauses WHERE scope = ?1 AND pattern = ?2",
              CELLS(text_cell(pause->scope), text_cell(pause->pattern)));
}

bool store_last_had_policy(Store *store) {
    return sql_number(store, "SELECT length(policy) FROM loads ORDER BY key DESC LIMIT 1", NO_CELLS) !=
           NO_NUMBER;
}

Text store_last_policy_text(Store *store, Arena *arena) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(
        store,
        "SELECT source FROM policies WHERE digest = (SELECT policy FROM loads ORDER BY key DESC LIMIT 1)",
        NO_CELLS);
    return rows_next(&rows, 1) ? text_copy(arena, cell_text(&rows.cells[0])) : NO_TEXT;
}

Text store_policy_text(Store *store, Text digest, Arena *arena) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, "SELECT source FROM policies WHERE digest = ?1", CELLS(text_cell(digest)));
    return rows_next(&rows, 1) ? text_copy(arena, cell_text(&rows.cells[0])) : NO_TEXT;
}
