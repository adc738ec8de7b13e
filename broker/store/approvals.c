#include "broker/store/approvals.h"

#include "broker/store/record.h"

#define FIELD(member, type)                                                                                  \
    { #member, FIELD_##type, offsetof(Approval, member) }

static const Field FIELDS[] = {
    FIELD(id, TEXT),         FIELD(status, STATUS),      FIELD(verdict, STATUS),  FIELD(request_id, TEXT),
    FIELD(session_id, TEXT), FIELD(user_id, TEXT),       FIELD(agent_id, TEXT),   FIELD(tool, TEXT),
    FIELD(action, TEXT),     FIELD(resource, TEXT),      FIELD(amount, AMOUNT),   FIELD(currency, TEXT),
    FIELD(data_class, TEXT), FIELD(irreversible, FLAG),  FIELD(tiers, LIST),      FIELD(reason, TEXT),
    FIELD(masked, FLAG),     FIELD(opened_at, TIME),     FIELD(expires_at, TIME), FIELD(decided_at, TIME),
    FIELD(decided_by, TEXT), FIELD(decided_uid, NUMBER), FIELD(note, TEXT),       FIELD(key, NUMBER),
    FIELD(binding, BYTES),   FIELD(size, NUMBER),        FIELD(opener, NUMBER),
};
static const Shape SHAPE = {FIELDS, COUNT_OF(FIELDS), COUNT_OF(FIELDS) - 4};

#define SELECT_WHERE "SELECT * FROM approval_rows WHERE "
#define PAGE "key > ?1 ORDER BY key LIMIT ?2"

void store_add_approval(Store *store, const Approval *approval, Text args, Arena *arena) {
    sql_write(
        store,
        "INSERT INTO approval_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15,"
        " ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27)",
        record_cells(&SHAPE, approval, arena));
    if (args.data)
        sql_write(store, "INSERT INTO approval_args VALUES (?1, ?2)",
                  CELLS(number_cell(approval->key), text_cell(args)));
}

void store_update_approval(Store *store, const Approval *approval) {
    sql_write(store,
              "UPDATE approval_rows SET status = ?2, verdict = ?3, expires_at = ?4, decided_at = ?5, "
              "decided_by = ?6,"
              " decided_uid = ?7, note = ?8 WHERE key = ?1",
              CELLS(number_cell(approval->key), text_cell(status_name(approval->status)),
                    text_cell(status_name(approval->verdict)), number_cell(approval->expires_at),
                    number_cell(approval->decided_at), text_cell(approval->decided_by),
                    number_cell(approval->decided_uid), text_cell(approval->note)));
}

bool rows_next_approval(Rows *rows, Arena *arena, Approval *approval) {
    return record_next(&SHAPE, rows, approval, arena);
}

static Approval *find(Store *store, const char *sql, Cells params, Arena *arena) {
    CLEANUP(rows_deinit) Rows rows = sql_query(store, sql, params);
    Approval *approval = arena_new(arena, sizeof *approval);
    return rows_next_approval(&rows, arena, approval) ? approval : NULL;
}

Approval *store_find_approval(Store *store, Text id, Arena *arena) {
    return find(store, SELECT_WHERE "id = ?1", CELLS(text_cell(id)), arena);
}

Approval *store_latest_approval(Store *store, Text request_id, Text binding, Arena *arena) {
    return find(store, SELECT_WHERE "binding = ?1 AND request_id = ?2 ORDER BY key DESC LIMIT 1",
                CELLS(bytes_cell(binding), text_cell(request_id)), arena);
}

Approval *store_next_expiring_approval(Store *store, Status status, Arena *arena) {
    return find(store, SELECT_WHERE "status = ?1 ORDER BY expires_at LIMIT 1",
                CELLS(text_cell(status_name(status))), arena);
}

Rows store_approvals(Store *store, int64_t after, int64_t limit) {
    return sql_query(store, SELECT_WHERE PAGE, CELLS(number_cell(after), number_cell(limit)));
}

Rows store_approvals_of_request(Store *store, Text request_id, int64_t after, int64_t limit) {
    return sql_query(store, SELECT_WHERE "request_id = ?3 AND " PAGE,
                     CELLS(number_cell(after), number_cell(limit), text_cell(request_id)));
}

Rows store_approvals_in_status(Store *store, Status status, int64_t after, int64_t limit) {
    return sql_query(store, SELECT_WHERE "status = ?3 AND " PAGE,
                     CELLS(number_cell(after), number_cell(limit), text_cell(status_name(status))));
}

Rows store_approvals_to_sweep(Store *store, const Grant *grant, int64_t limit) {
    return sql_query(
        store,
        grant->request_id.data ? SELECT_WHERE "status = 'pending' AND request_id = ?3 AND key < ?4 AND " PAGE
                               : SELECT_WHERE "status = 'pending' AND session_id = ?3 AND key < ?4 AND " PAGE,
        CELLS(number_cell(grant->sweep_after), number_cell(limit),
              text_cell(text_or(grant->request_id, grant->session_id)), number_cell(grant->key)));
}

void store_pack_approval(Store *store, const Approval *approval, Buffer *out) {
    CLEANUP(rows_deinit)
    Rows args =
        sql_query(store, "SELECT args FROM approval_args WHERE key = ?1", CELLS(number_cell(approval->key)));
    Group row = group_begin_map(out);
    record_pack(&SHAPE, approval, &row);
    pack_text(group_key(&row, "args"), rows_next(&args, 1) ? cell_text(&args.cells[0]) : NO_TEXT);
    group_end(&row);
}

Queue store_queue(Store *store) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, "SELECT pending_count, pending_bytes FROM totals", NO_CELLS);
    return rows_next(&rows, 2) ? (Queue){cell_number(&rows.cells[0]), cell_number(&rows.cells[1])}
                               : (Queue){0};
}

void store_change_queue(Store *store, Queue change) {
    Cells row = CELLS(value_of_integer(change.count), value_of_integer(change.bytes));
    if (store_is_shared(store))
        sql_stage(store, "totals (pending_count, pending_bytes)", row);
    else
        sql_write(store,
                  "UPDATE totals SET pending_count = pending_count + ?1, pending_bytes = pending_bytes + ?2",
                  row);
}

int64_t store_pending_in_request(Store *store, Text request_id) {
    return sql_number(store,
                      "SELECT count(*) FROM approval_rows WHERE status = 'pending' AND request_id = ?1",
                      CELLS(text_cell(request_id)));
}
