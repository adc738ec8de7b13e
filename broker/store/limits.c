#include "broker/store/limits.h"

#include "broker/store/record.h"
#include "broker/store/shared.h"

#define FIELD(record, member, type)                                                                          \
    { #member, FIELD_##type, offsetof(record, member) }

static const Field LIMIT_FIELDS[] = {
    FIELD(LimitRow, id, NUMBER),
    FIELD(LimitRow, name, TEXT),
    FIELD(LimitRow, shape, TEXT),
    FIELD(LimitRow, is_amount, NUMBER),
    FIELD(LimitRow, load, NUMBER),
    FIELD(LimitRow, conditions, TEXT),
    FIELD(LimitRow, maximum, NUMBER),
    FIELD(LimitRow, since, NUMBER),
    FIELD(LimitRow, counted_through, NUMBER),
    FIELD(LimitRow, charged_from, NUMBER),
    FIELD(LimitRow, kept_until, TIME),
    FIELD(LimitRow, inherits, NUMBER),
    FIELD(LimitRow, inherited_through, TEXT),
    FIELD(LimitRow, has_hidden, NUMBER),
    FIELD(LimitRow, inherits_next, NUMBER),
    FIELD(LimitRow, next_from, TIME),
    FIELD(LimitRow, policy, TEXT),
};
static const Shape LIMIT = {LIMIT_FIELDS, COUNT_OF(LIMIT_FIELDS)};
static const Shape STORED_LIMIT = {LIMIT_FIELDS, COUNT_OF(LIMIT_FIELDS) - 1};

static const Field RAISE_FIELDS[] = {FIELD(Raise, name, TEXT), FIELD(Raise, is_amount, NUMBER),
                                     FIELD(Raise, key, TEXT), FIELD(Raise, expires_at, TIME),
                                     FIELD(Raise, added, NUMBER)};
static const Shape RAISE = {RAISE_FIELDS, COUNT_OF(RAISE_FIELDS)};

#define COLUMNS                                                                                              \
    "id, name, shape, is_amount, load, conditions, maximum, since, counted_through, charged_from, "          \
    "kept_until, inherits, inherited_through, has_hidden, inherits_next, next_from"
#define LIMITS(where)                                                                                        \
    "SELECT " COLUMNS ", policy FROM limits JOIN loads ON key = load WHERE " where " ORDER BY id DESC"

Rows store_limits_named(Store *store, Text name) {
    return sql_query(store, LIMITS("name = ?1"), CELLS(text_cell(name)));
}

Rows store_limits_like(Store *store, Text name, Text conditions) {
    return sql_query(store, LIMITS("name = ?1 OR conditions = ?2"),
                     CELLS(text_cell(name), text_cell(conditions)));
}

Rows store_limit_of_id(Store *store, int64_t id) {
    return sql_query(store, LIMITS("id = ?1"), CELLS(number_cell(id)));
}

Rows store_recounting_limits(Store *store) {
    return sql_query(store, LIMITS("counted_through IS NOT NULL AND charged_from IS NOT NULL"), NO_CELLS);
}

Rows store_unusual_limits(Store *store, Text policy) {
    return sql_query(
        store,
        LIMITS("counted_through IS NOT NULL OR charged_from IS NULL OR has_hidden = 1 OR policy <> ?1"),
        CELLS(text_cell(text_or(policy, TEXT("")))));
}

bool rows_next_limit(Rows *rows, Arena *arena, LimitRow *limit) {
    return record_next(&LIMIT, rows, limit, arena);
}

int64_t store_next_limit_id(Store *store) {
    return sql_number(store, "SELECT max(id) + 1 FROM limits", NO_CELLS);
}

void store_add_limit(Store *store, const LimitRow *limit, Arena *arena) {
    sql_write(store,
              "INSERT INTO limits (" COLUMNS
              ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)",
              record_cells(&STORED_LIMIT, limit, arena));
}

void store_renew_limit(Store *store, const LimitRow *limit) {
    sql_write(store,
              "UPDATE limits SET load = ?2, conditions = ?3, maximum = ?4, kept_until = ?5 WHERE id = ?1",
              CELLS(number_cell(limit->id), number_cell(limit->load), text_cell(limit->conditions),
                    number_cell(limit->maximum), number_cell(limit->kept_until)));
}

void store_save_progress(Store *store, const LimitRow *limit) {
    sql_write(store,
              "UPDATE limits SET counted_through = ?2, charged_from = ?3, kept_until = ?4, inherits = ?5,"
              " inherited_through = ?6, has_hidden = ?7, inherits_next = ?8 WHERE id = ?1",
              CELLS(number_cell(limit->id), number_cell(limit->counted_through),
                    number_cell(limit->charged_from), number_cell(limit->kept_until),
                    number_cell(limit->inherits), text_cell(limit->inherited_through),
                    number_cell(limit->has_hidden), number_cell(limit->inherits_next)));
}

#define RETIRE                                                                                               \
    "UPDATE limits SET charged_from = NULL, counted_through = ?2"                                            \
    " WHERE charged_from IS NOT NULL AND counted_through IS NULL AND "
#define LOADS_OF_OTHERS                                                                                      \
    "(SELECT key FROM loads WHERE policy IN (SELECT policy FROM loads"                                       \
    " WHERE key IN (SELECT max(key) FROM loads WHERE host <> ?3 GROUP BY host)))"

void store_retire_unused_limits(Store *store, const Load *load, Millis others_kept_until, int64_t event) {
    if (!store_is_shared(store)) {
        sql_write(store, RETIRE "load <> ?1", CELLS(number_cell(load->key), number_cell(event)));
        return;
    }
    sql_write(store, RETIRE "load <> ?1 AND load NOT IN " LOADS_OF_OTHERS,
              CELLS(number_cell(load->key), number_cell(event), text_cell(load->host)));
    sql_write(store,
              "UPDATE limits SET kept_until = ?2 WHERE charged_from IS NOT NULL AND load <> ?1 AND load "
              "IN " LOADS_OF_OTHERS,
              CELLS(number_cell(load->key), number_cell(others_kept_until), text_cell(load->host)));
}

void store_retire_limit(Store *store, int64_t id, int64_t event) {
    sql_write(store, RETIRE "id = ?1", CELLS(number_cell(id), number_cell(event)));
}

Rows store_raises(Store *store, Millis now) {
    return sql_query(store,
                     "SELECT name, is_amount, counter, expires_at, added FROM raises WHERE expires_at > ?1"
                     " ORDER BY 1, 2, 3, 4",
                     CELLS(number_cell(now)));
}

bool rows_next_raise(Rows *rows, Arena *arena, Raise *raise) {
    return record_next(&RAISE, rows, raise, arena);
}

void store_add_raise(Store *store, const Raise *raise, Millis now) {
    sql_write(store, "DELETE FROM raises WHERE expires_at <= ?1", CELLS(number_cell(now)));
    sql_write(store,
              "INSERT INTO raises (name, is_amount, counter, expires_at, added) VALUES (?1, ?2, ?3, ?4, ?5)"
              " ON CONFLICT (name, is_amount, counter, expires_at) DO UPDATE SET added = raises.added + "
              "excluded.added",
              CELLS(text_cell(raise->name), number_cell(raise->is_amount), text_cell(raise->key),
                    number_cell(raise->expires_at), number_cell(raise->added)));
}

void store_drop_raises(Store *store, Text name, Text key) {
    sql_write(store, "DELETE FROM raises WHERE name = ?1 AND counter = ?2",
              CELLS(text_cell(name), text_cell(key)));
}
