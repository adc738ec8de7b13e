#include "broker/store/charges.h"

#include "broker/store/sql.h"

#define CHARGES_OF_LIMIT "SELECT counter, expires_at, used, currency FROM charges WHERE limit_id = ?1"

Rows store_charges(Store *store, CounterName name) {
    return sql_query(store, CHARGES_OF_LIMIT " AND counter = ?2 ORDER BY expires_at",
                     CELLS(number_cell(name.limit), text_cell(name.key)));
}

Rows store_charges_after(Store *store, int64_t limit, Text key, int64_t at_most) {
    return sql_query(store, CHARGES_OF_LIMIT " AND counter > ?2 ORDER BY counter, expires_at LIMIT ?3",
                     CELLS(number_cell(limit), text_cell(text_or(key, TEXT(""))), number_cell(at_most)));
}

static void read_charge(const Value *cells, Text *key, Charge *charge) {
    *key = cell_text(&cells[0]);
    *charge = (Charge){.expires_at = cell_number(&cells[1]), .used = cell_number(&cells[2])};
}

bool rows_next_charge(Rows *rows, Text *key, Charge *charge) {
    if (!rows_next(rows, 4))
        return false;
    read_charge(rows->cells, key, charge);
    charge->currency = cell_text(&rows->cells[3]);
    return true;
}

/* sum() fails on overflow, so the millions and the rest are added apart. */
Rows store_counter_sums(Store *store, int64_t limit, Text key, Millis now, int64_t at_most) {
    return sql_query(
        store,
        "SELECT counter, CAST(sum(used / 1000000) AS bigint), CAST(sum(used % 1000000) AS bigint),"
        " max(currency), count(*) FROM charges WHERE limit_id = ?1 AND counter > ?2 AND expires_at > ?3"
        " GROUP BY counter ORDER BY counter LIMIT ?4",
        CELLS(number_cell(limit), text_cell(text_or(key, TEXT(""))), number_cell(now), number_cell(at_most)));
}

bool rows_next_counter_sum(Rows *rows, Arena *arena, CounterSum *sum) {
    if (!rows_next(rows, 5))
        return false;
    const Value *cells = rows->cells;
    int64_t millions = value_integer(&cells[1]);
    *sum = (CounterSum){
        text_copy(arena, cell_text(&cells[0])),
        millions > INT64_MAX / 1000000 ? INT64_MAX : amount_add(millions * 1000000, value_integer(&cells[2])),
        text_copy(arena, cell_text(&cells[3])), cell_number(&cells[4])};
    return true;
}

#define LARGEST "9223372036854775807"

/* A sum that has overflowed stays at the largest number, since its true value is lost. */
void store_change_charge(Store *store, CounterName name, Charge change) {
    sql_insert(
        store,
        "INSERT INTO charges (limit_id, counter, expires_at, used, currency) VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (limit_id, counter, expires_at) DO UPDATE"
        " SET currency = coalesce(currency, excluded.currency), used = used + min(excluded.used, " LARGEST
        " - max(used, 0)) WHERE used < " LARGEST,
        CELLS(number_cell(name.limit), text_cell(name.key), number_cell(change.expires_at),
              value_of_integer(change.used), text_cell(change.currency)));
}

void store_add_charge(Store *store, CounterName name, const NewCharge *added) {
    if (!store_is_shared(store)) {
        store_change_charge(store, name, added->charge);
        return;
    }
    sql_stage(store, "charges (limit_id, counter, used, window_ms, ceiling, currency)",
              CELLS(number_cell(name.limit), text_cell(name.key), number_cell(added->charge.used),
                    number_cell(added->window),
                    number_cell(added->ceiling == NO_MAXIMUM ? NO_NUMBER : added->ceiling),
                    text_cell(added->charge.currency)));
}

void store_clear_counter(Store *store, CounterName name, Millis through, int64_t after_event) {
    sql_write(store, "DELETE FROM charges WHERE limit_id = ?1 AND counter = ?2 AND expires_at <= ?3",
              CELLS(number_cell(name.limit), text_cell(name.key), number_cell(through)));
    sql_write(
        store,
        "DELETE FROM reservations WHERE event > ?4 AND limit_id = ?1 AND counter = ?2 AND expires_at <= ?3",
        CELLS(number_cell(name.limit), text_cell(name.key), number_cell(through), number_cell(after_event)));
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

void store_restore_reservation(Store *store, int64_t event, CounterName name, Charge charge) {
    sql_write(
        store,
        "INSERT INTO reservations (event, limit_id, counter, expires_at, amount) VALUES (?1, ?2, ?3, ?4, ?5)",
        CELLS(number_cell(event), number_cell(name.limit), text_cell(name.key),
              number_cell(charge.expires_at), number_cell(charge.used)));
}

void store_add_reservation(Store *store, int64_t event, CounterName name, const NewCharge *added) {
    if (store_is_shared(store))
        sql_stage(store, "reservations (event, limit_id, counter, window_ms, amount)",
                  CELLS(number_cell(event), number_cell(name.limit), text_cell(name.key),
                        number_cell(added->window), number_cell(added->charge.used)));
    else
        store_restore_reservation(store, event, name, added->charge);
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

void store_drop_reservation(Store *store, int64_t event, int64_t limit) {
    sql_write(store, "DELETE FROM reservations WHERE event = ?1 AND limit_id = ?2",
              CELLS(number_cell(event), number_cell(limit)));
}

void store_settle_missed(Store *store, int64_t limit, int64_t after_event) {
    if (store_is_shared(store))
        sql_stage(store, "recounts (limit_id, through)", CELLS(number_cell(limit), number_cell(after_event)));
}
