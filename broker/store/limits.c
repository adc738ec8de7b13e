#include "broker/store/limits.h"

#include "broker/store/sql.h"

int64_t store_find_limit(Store *store, Text name, Arena *arena, Text *shape) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, "SELECT id, shape FROM limits WHERE name = ?1 ORDER BY id DESC LIMIT 1",
                          CELLS(text_cell(name)));
    if (!rows_next(&rows, 2))
        return NO_NUMBER;
    *shape = text_copy(arena, cell_text(&rows.cells[1]));
    return cell_number(&rows.cells[0]);
}

int64_t store_next_limit_id(Store *store) {
    return sql_number(store, "SELECT max(id) + 1 FROM limits", NO_CELLS);
}

void store_save_limit(Store *store, int64_t id, Text name, Text shape, bool is_amount, int64_t load) {
    sql_write(
        store,
        "INSERT INTO limits VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET load = excluded.load",
        CELLS(number_cell(id), text_cell(name), text_cell(shape), number_cell(is_amount), number_cell(load)));
}

#define CHARGES_OF_LIMIT "SELECT counter, expires_at, used FROM charges WHERE limit_id = ?1"

Rows store_charges(Store *store, CounterName name) {
    return sql_query(store, CHARGES_OF_LIMIT " AND counter = ?2 ORDER BY expires_at",
                     CELLS(number_cell(name.limit), text_cell(name.key)));
}

Rows store_limit_charges(Store *store, int64_t limit, Millis now, int64_t at_most) {
    return sql_query(store, CHARGES_OF_LIMIT " AND expires_at > ?2 ORDER BY counter DESC LIMIT ?3",
                     CELLS(number_cell(limit), number_cell(now), number_cell(at_most)));
}

static void read_charge(const Value *cells, Text *key, Charge *charge) {
    *key = cell_text(&cells[0]);
    *charge = (Charge){.expires_at = cell_number(&cells[1]), .used = cell_number(&cells[2])};
}

bool rows_next_charge(Rows *rows, Text *key, Charge *charge) {
    if (!rows_next(rows, 3))
        return false;
    read_charge(rows->cells, key, charge);
    return true;
}

#define LARGEST "9223372036854775807"

/* A sum that has reached the largest number stays there: it no longer knows what it would be with less. */
void store_change_charge(Store *store, CounterName name, Charge change) {
    sql_insert(store,
               "INSERT INTO charges (limit_id, counter, expires_at, used) VALUES (?1, ?2, ?3, ?4)"
               " ON CONFLICT (limit_id, counter, expires_at) DO UPDATE"
               " SET used = used + min(excluded.used, " LARGEST " - max(used, 0)) WHERE used < " LARGEST,
               CELLS(number_cell(name.limit), text_cell(name.key), number_cell(change.expires_at),
                     value_of_integer(change.used)));
}

void store_add_charge(Store *store, CounterName name, const NewCharge *added) {
    if (!store_is_shared(store)) {
        store_change_charge(store, name, added->charge);
        return;
    }
    sql_stage(store, "charges (limit_id, counter, used, window_ms, ceiling)",
              CELLS(number_cell(name.limit), text_cell(name.key), number_cell(added->charge.used),
                    number_cell(added->window),
                    number_cell(added->ceiling == NO_MAXIMUM ? NO_NUMBER : added->ceiling)));
}

/* The second comparison lets the partial index be used. */
#define EXPIRED_CHARGES " FROM charges WHERE expires_at <= ?1 AND expires_at < " LARGEST

bool store_drop_charges(Store *store, Millis now, int64_t at_most) {
    if (sql_number(store, "SELECT 1" EXPIRED_CHARGES " LIMIT 1", CELLS(number_cell(now))) == NO_NUMBER)
        return false;
    /* With limit_id first, some versions of SQLite search by that alone. */
    sql_write(store,
              "DELETE FROM charges WHERE (counter, limit_id, expires_at) IN"
              " (SELECT counter, limit_id, expires_at" EXPIRED_CHARGES " LIMIT ?2)",
              CELLS(number_cell(now), number_cell(at_most)));
    return true;
}

void store_add_reservation(Store *store, int64_t event, CounterName name, const NewCharge *added) {
    bool is_shared = store_is_shared(store);
    Cells row = CELLS(number_cell(event), number_cell(name.limit), text_cell(name.key),
                      number_cell(is_shared ? added->window : added->charge.expires_at),
                      number_cell(added->charge.used));
    if (is_shared)
        sql_stage(store, "reservations (event, limit_id, counter, window_ms, amount)", row);
    else
        sql_write(store,
                  "INSERT INTO reservations (event, limit_id, counter, expires_at, amount)"
                  " VALUES (?1, ?2, ?3, ?4, ?5)",
                  row);
}

Rows store_reservations(Store *store, int64_t event) {
    return sql_query(store, "SELECT limit_id, counter, expires_at, amount FROM reservations WHERE event = ?1",
                     CELLS(number_cell(event)));
}

bool rows_next_reservation(Rows *rows, CounterName *name, Charge *charge) {
    if (!rows_next(rows, 4))
        return false;
    name->limit = cell_number(&rows->cells[0]);
    read_charge(&rows->cells[1], &name->key, charge);
    return true;
}

void store_drop_reservations(Store *store, int64_t event) {
    sql_write(store, "DELETE FROM reservations WHERE event = ?1", CELLS(number_cell(event)));
}
