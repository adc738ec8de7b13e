#include "broker/store/approvals.h"

#include "broker/store/record.h"

#define FIELD(member, type)                                                                                  \
    { #member, FIELD_##type, offsetof(Approval, member) }

static const Field FIELDS[] = {
    FIELD(id, TEXT),          FIELD(status, STATUS),      FIELD(verdict, STATUS),  FIELD(request_id, TEXT),
    FIELD(session_id, TEXT),  FIELD(user_id, TEXT),       FIELD(agent_id, TEXT),   FIELD(tool, TEXT),
    FIELD(action, TEXT),      FIELD(resource, TEXT),      FIELD(amount, AMOUNT),   FIELD(currency, TEXT),
    FIELD(data_class, TEXT),  FIELD(irreversible, FLAG),  FIELD(tiers, LIST),      FIELD(reason, TEXT),
    FIELD(masked, FLAG),      FIELD(opened_at, TIME),     FIELD(expires_at, TIME), FIELD(decided_at, TIME),
    FIELD(decided_by, TEXT),  FIELD(decided_uid, NUMBER), FIELD(note, TEXT),       FIELD(requirement, TEXT),
    FIELD(approved_by, LIST), FIELD(revoked_by, TEXT),    FIELD(grant_id, TEXT),   FIELD(call_id, TEXT),
    FIELD(used_at, TIME),     FIELD(key, NUMBER),         FIELD(binding, BYTES),   FIELD(size, NUMBER),
    FIELD(opener, NUMBER),    FIELD(prepared, FLAG),
};
const Shape APPROVAL_SHAPE = {FIELDS, COUNT_OF(FIELDS), COUNT_OF(FIELDS) - 5};

#define COLUMNS                                                                                              \
    "id, status, verdict, request_id, session_id, user_id, agent_id, tool, action, resource, amount, "       \
    "currency, data_class, irreversible, tiers, reason, masked, opened_at, expires_at, decided_at, "         \
    "decided_by, decided_uid, note, requirement, approved_by, revoked_by, grant_id, call_id, used_at,"       \
    " key, binding, size, opener, prepared"
#define SELECT_WHERE "SELECT " COLUMNS " FROM approval_rows WHERE "
#define PAGE "key > ?1 ORDER BY key LIMIT ?2"

void store_add_approval(Store *store, const Approval *approval, StoredCall call, Arena *arena) {
    sql_write(store,
              "INSERT INTO approval_rows (" COLUMNS
              ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, "
              "?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27, ?28, ?29, ?30, ?31, ?32, ?33, ?34)",
              record_cells(&APPROVAL_SHAPE, approval, arena));
    if (call.args.data)
        sql_write(store, "INSERT INTO approval_args (key, args, parts) VALUES (?1, ?2, ?3)",
                  CELLS(number_cell(approval->key), text_cell(call.args), text_cell(call.parts)));
}

void store_update_approval(Store *store, const Approval *approval, Arena *arena) {
    static const Field APPROVED_BY = FIELD(approved_by, LIST);
    sql_write(store,
              "UPDATE approval_rows SET status = ?2, verdict = ?3, expires_at = ?4, decided_at = ?5,"
              " decided_by = ?6, decided_uid = ?7, note = ?8, approved_by = ?9, revoked_by = ?10,"
              " grant_id = ?11, call_id = ?12, used_at = ?13 WHERE key = ?1",
              CELLS(number_cell(approval->key), text_cell(status_name(approval->status)),
                    text_cell(status_name(approval->verdict)), number_cell(approval->expires_at),
                    number_cell(approval->decided_at), text_cell(approval->decided_by),
                    number_cell(approval->decided_uid), text_cell(approval->note),
                    field_cell(&APPROVED_BY, approval, arena), text_cell(approval->revoked_by),
                    text_cell(approval->grant_id), text_cell(approval->call_id),
                    number_cell(approval->used_at)));
}

bool rows_next_approval(Rows *rows, Arena *arena, Approval *approval) {
    return record_next(&APPROVAL_SHAPE, rows, approval, arena);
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

Approval *store_approval_used_by(Store *store, Text request_id, Text binding, Text call_id, Arena *arena) {
    return find(store,
                SELECT_WHERE
                "binding = ?1 AND request_id = ?2 AND call_id = ?3 AND used_at IS NOT NULL LIMIT 1",
                CELLS(bytes_cell(binding), text_cell(request_id), text_cell(call_id)), arena);
}

Approval *store_open_approval_of_tool(Store *store, Text request_id, Text tool, Arena *arena) {
    Cells call = CELLS(text_cell(request_id), text_cell(tool));
    Approval *approved = find(
        store, SELECT_WHERE "status = 'approved' AND request_id = ?1 AND tool = ?2 ORDER BY key DESC LIMIT 1",
        call, arena);
    return approved ? approved
                    : find(store,
                           SELECT_WHERE
                           "status = 'pending' AND request_id = ?1 AND tool = ?2 ORDER BY key DESC LIMIT 1",
                           call, arena);
}

Approval *store_last_used_approval(Store *store, Text binding, Arena *arena) {
    return find(store, SELECT_WHERE "binding = ?1 AND used_at IS NOT NULL ORDER BY used_at DESC LIMIT 1",
                CELLS(bytes_cell(binding)), arena);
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

StoredCall store_approval_call(Store *store, const Approval *approval, Arena *arena) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, "SELECT args, parts FROM approval_args WHERE key = ?1",
                          CELLS(number_cell(approval->key)));
    if (!rows_next(&rows, 2))
        return (StoredCall){0};
    return (StoredCall){text_copy(arena, cell_text(&rows.cells[0])),
                        text_copy(arena, cell_text(&rows.cells[1]))};
}

#define VOTE_FIELD(member, type)                                                                             \
    { #member, FIELD_##type, offsetof(Vote, member) }

static const Field VOTE_FIELDS[] = {VOTE_FIELD(person, TEXT), VOTE_FIELD(verdict, STATUS),
                                    VOTE_FIELD(voted_at, TIME), VOTE_FIELD(uid, NUMBER),
                                    VOTE_FIELD(note, TEXT)};
const Shape VOTE_SHAPE = {VOTE_FIELDS, COUNT_OF(VOTE_FIELDS), COUNT_OF(VOTE_FIELDS)};

void store_add_vote(Store *store, const Approval *approval, const Vote *vote) {
    sql_write(store,
              "INSERT INTO vote_rows (approval_id, position, person, verdict, voted_at, uid, note)"
              " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
              CELLS(text_cell(approval->id), number_cell((int64_t)approval->approved_by.count),
                    text_cell(vote->person), text_cell(status_name(vote->verdict)),
                    number_cell(vote->voted_at), number_cell(vote->uid), text_cell(vote->note)));
}

Votes store_votes(Store *store, const Approval *approval, Arena *arena) {
    size_t most = approval->approved_by.count + 1, count = 0;
    Vote *votes = arena_new(arena, most * sizeof *votes);
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store,
                          "SELECT person, verdict, voted_at, uid, note FROM vote_rows WHERE approval_id = ?1"
                          " ORDER BY position",
                          CELLS(text_cell(approval->id)));
    while (count < most && record_next(&VOTE_SHAPE, &rows, &votes[count], arena))
        count++;
    return (Votes){votes, count};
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

#define LAST_ALLOW_LIKE(candidates)                                                                          \
    "SELECT max(e.id) AS id FROM events held, events e WHERE held.id = ?1 AND " candidates                   \
    " AND e.decision = 'allow' AND e.tool = held.tool AND e.action = held.action AND e.resource = "          \
    "held.resource"                                                                                          \
    " AND coalesce(e.agent_id, '') = coalesce(held.agent_id, '') AND coalesce(e.user_id, '') = "             \
    "coalesce(held.user_id, '')"                                                                             \
    " AND coalesce(e.amount, -1) = coalesce(held.amount, -1) AND coalesce(e.currency, '') = "                \
    "coalesce(held.currency, '')"                                                                            \
    " AND coalesce(e.args, '') = coalesce(held.args, '') AND coalesce(e.erasure, '') <> 'erased'"

int64_t store_last_allow_like(Store *store, int64_t event, int64_t reach) {
    Cells params = CELLS(number_cell(event), number_cell(reach));
    int64_t recent = sql_number(store, LAST_ALLOW_LIKE("e.id > (SELECT max(id) FROM events) - ?2"), params);
    if (recent != NO_NUMBER)
        return recent;
    return sql_number(
        store,
        LAST_ALLOW_LIKE(
            "e.id IN (SELECT id FROM events WHERE request = (SELECT request FROM events WHERE id = ?1)"
            " ORDER BY id DESC LIMIT ?2)"),
        params);
}
