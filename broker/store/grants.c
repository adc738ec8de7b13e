#include "broker/store/grants.h"

#include "broker/store/record.h"

#define NAMED(name, member, type)                                                                            \
    { name, FIELD_##type, offsetof(Grant, member) }
#define FIELD(member, type) NAMED(#member, member, type)

static const Field FIELDS[] = {
    FIELD(id, TEXT),
    FIELD(status, STATUS),
    FIELD(request_id, TEXT),
    FIELD(session_id, TEXT),
    FIELD(tools, LIST),
    FIELD(agents, LIST),
    FIELD(tiers, LIST),
    NAMED("uses", given.uses, NUMBER),
    NAMED("uses_left", left.uses, NUMBER),
    NAMED("max_amount", given.amount, AMOUNT),
    NAMED("amount_left", left.amount, AMOUNT),
    FIELD(currency, TEXT),
    FIELD(granted_at, TIME),
    FIELD(expires_at, TIME),
    FIELD(granted_by, TEXT),
    FIELD(granted_uid, NUMBER),
    FIELD(note, TEXT),
    NAMED("uses_free", free.uses, NUMBER),
    NAMED("amount_free", free.amount, AMOUNT),
    FIELD(revoked_by, TEXT),
    FIELD(key, NUMBER),
    FIELD(attempt, TEXT),
    FIELD(sweep_after, NUMBER),
    FIELD(person, TEXT),
};
const Shape GRANT_SHAPE = {FIELDS, COUNT_OF(FIELDS), COUNT_OF(FIELDS) - 4};

#define COLUMNS                                                                                              \
    "id, status, request_id, session_id, tools, agents, tiers, uses, uses_left, max_amount, "                \
    "amount_left, currency, granted_at, expires_at, granted_by, granted_uid, note, uses_free, "              \
    "amount_free, revoked_by, key, attempt, sweep_after, person"
#define SELECT_WHERE "SELECT " COLUMNS " FROM grant_rows WHERE "

void store_add_grant(Store *store, const Grant *grant, Arena *arena) {
    sql_write(store,
              "INSERT INTO grant_rows (" COLUMNS
              ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, "
              "?19, ?20, ?21, ?22, ?23, ?24)",
              record_cells(&GRANT_SHAPE, grant, arena));
}

void store_update_grant(Store *store, const Grant *grant) {
    store_depend_on_request(store, grant->request_id);
    store_depend_on_session(store, grant->session_id);
    sql_write(store,
              "UPDATE grant_rows SET status = ?2, uses_left = ?3, amount_left = ?4, sweep_after = ?5,"
              " uses_free = ?6, amount_free = ?7, revoked_by = ?8 WHERE key = ?1",
              CELLS(number_cell(grant->key), text_cell(status_name(grant->status)),
                    number_cell(grant->left.uses), number_cell(grant->left.amount),
                    number_cell(grant->sweep_after), number_cell(grant->free.uses),
                    number_cell(grant->free.amount), text_cell(grant->revoked_by)));
}

bool rows_next_grant(Rows *rows, Arena *arena, Grant *grant) {
    return record_next(&GRANT_SHAPE, rows, grant, arena);
}

static Grant *find(Store *store, const char *sql, Cells params, Arena *arena) {
    CLEANUP(rows_deinit) Rows rows = sql_query(store, sql, params);
    Grant *grant = arena_new(arena, sizeof *grant);
    return rows_next_grant(&rows, arena, grant) ? grant : NULL;
}

Grant *store_find_grant(Store *store, Text id, Arena *arena) {
    return find(store, SELECT_WHERE "id = ?1", CELLS(text_cell(id)), arena);
}

Grant *store_find_grant_attempt(Store *store, Text attempt, Arena *arena) {
    return find(store, SELECT_WHERE "attempt = ?1", CELLS(text_cell(attempt)), arena);
}

Grant *store_next_expiring_grant(Store *store, Arena *arena) {
    return find(store, SELECT_WHERE "status = 'active' ORDER BY expires_at LIMIT 1", NO_CELLS, arena);
}

Grant *store_next_sweeping_grant(Store *store, Arena *arena) {
    return find(store, SELECT_WHERE "sweep_after IS NOT NULL LIMIT 1", NO_CELLS, arena);
}

Rows store_grants(Store *store, bool only_active, int64_t after, int64_t limit) {
    return sql_query(store,
                     only_active ? SELECT_WHERE "status = 'active' AND key > ?1 ORDER BY key LIMIT ?2"
                                 : SELECT_WHERE "key > ?1 ORDER BY key LIMIT ?2",
                     CELLS(number_cell(after), number_cell(limit)));
}

Rows store_active_grants(Store *store, Text request_id, Text session_id, Millis now) {
    return sql_query(store,
                     SELECT_WHERE
                     "status = 'active' AND request_id = ?1 AND expires_at > ?3 UNION ALL " SELECT_WHERE
                     "status = 'active' AND session_id = ?2 AND expires_at > ?3 ORDER BY key",
                     CELLS(text_cell(request_id), text_cell(session_id), number_cell(now)));
}

int64_t store_count_active_grants(Store *store, Text request_id, Text session_id, Millis now) {
    return sql_number(store,
                      request_id.data ? "SELECT count(*) FROM grant_rows WHERE status = 'active' AND "
                                        "request_id = ?1 AND expires_at > ?2"
                                      : "SELECT count(*) FROM grant_rows WHERE status = 'active' AND "
                                        "session_id = ?1 AND expires_at > ?2",
                      CELLS(text_cell(text_or(request_id, session_id)), number_cell(now)));
}
