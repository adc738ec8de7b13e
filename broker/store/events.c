#include "broker/store/events.h"

#include "broker/store/record.h"

#include <assert.h>

#define FIELD(member, type)                                                                                  \
    { #member, FIELD_##type, offsetof(Event, member) }

static const Field FIELDS[] = {
    FIELD(id, NUMBER),       FIELD(time, TIME),           FIELD(type, TEXT),     FIELD(request_id, TEXT),
    FIELD(session_id, TEXT), FIELD(user_id, TEXT),        FIELD(agent_id, TEXT), FIELD(tool, TEXT),
    FIELD(action, TEXT),     FIELD(resource, TEXT),       FIELD(call_id, TEXT),  FIELD(decision, TEXT),
    FIELD(code, TEXT),       FIELD(reason, TEXT),         FIELD(rule, TEXT),     FIELD(approval_id, TEXT),
    FIELD(grant_id, TEXT),   FIELD(parent_id, NUMBER),    FIELD(actor, TEXT),    FIELD(amount, AMOUNT),
    FIELD(currency, TEXT),   FIELD(args, TEXT),           FIELD(details, TEXT),  FIELD(host, TEXT),
    FIELD(pid, NUMBER),      FIELD(uid, NUMBER),          FIELD(policy, TEXT),   FIELD(count, NUMBER),
    FIELD(attempt, TEXT),    FIELD(hash, BYTES),          FIELD(erasure, TEXT),  FIELD(fingerprint, NUMBER),
    FIELD(answer, BYTES),    FIELD(hash_version, NUMBER), FIELD(salt, BYTES),    FIELD(payload_digest, BYTES),
};
static_assert(COUNT_OF(FIELDS) <= MAX_COLUMNS, "a query's cells must hold a whole event");

enum {
    PRIVATE_FIELDS = 5
};

const Shape EVENT_SHAPE = {FIELDS, COUNT_OF(FIELDS), COUNT_OF(FIELDS) - PRIVATE_FIELDS};

/* In the order of FIELDS. */
#define SELECT_EVENTS                                                                                        \
    "SELECT id, time, type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id,"     \
    " decision, code, reason, rule, approval_id, grant_id, parent_id, actor, amount, currency, args,"        \
    " details, host, pid, uid, policy, count, attempt, hash, erasure, fingerprint, answer, hash_version,"    \
    " salt, payload_digest FROM event_rows"

bool event_type_is_callers(Text type) {
    static const char *const FAMILIES[] = {"request.", "guard.", "repair.", "budget.", "app."};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        if (text_starts_with(type, text_of(FAMILIES[i])) && type.size > strlen(FAMILIES[i]))
            return true;
    return false;
}

Event event_of_type(Text type) {
    return (Event){.type = type,
                   .parent_id = NO_NUMBER,
                   .amount = NO_AMOUNT,
                   .pid = NO_NUMBER,
                   .uid = NO_NUMBER,
                   .count = NO_NUMBER,
                   .fingerprint = NO_NUMBER};
}

static Link read_link(Store *store, const char *sql) {
    CLEANUP(rows_deinit) Rows rows = sql_query(store, sql, NO_CELLS);
    if (!rows_next(&rows, 3))
        return (Link){0};
    Link link = {.id = cell_number(&rows.cells[0]), .time = cell_number(&rows.cells[1])};
    Text hash = cell_text(&rows.cells[2]);
    if (hash.size == HASH_SIZE)
        memcpy(link.hash.bytes, hash.data, HASH_SIZE);
    return link;
}

Link store_head(Store *store) {
    return read_link(store, "SELECT id, time, hash FROM events ORDER BY id DESC LIMIT 1");
}

Link store_anchor(Store *store) {
    return read_link(store, "SELECT pruned_through, 0, pruned_hash FROM totals");
}

int64_t store_last_event_named(Store *store) {
    return sql_number(
        store,
        "SELECT max(id) FROM (SELECT max(key) AS id FROM requests"
        " UNION ALL SELECT max(key) FROM approval_rows UNION ALL SELECT max(key) FROM grant_rows"
        " UNION ALL SELECT max(event) FROM reservations) AS named",
        NO_CELLS);
}

void store_append(Store *store, const Event *event, int64_t request, int64_t load) {
    const Value row[] = {
        number_cell(event->id),
        number_cell(event->time),
        text_cell(event->type),
        number_cell(request),
        number_cell(load),
        text_cell(event->session_id),
        text_cell(event->user_id),
        text_cell(event->agent_id),
        text_cell(event->tool),
        number_cell(event->count),
        text_cell(event->attempt),
        text_cell(event->decision),
        text_cell(event->action),
        text_cell(event->resource),
        text_cell(event->call_id),
        text_cell(event->code),
        text_cell(event->reason),
        text_cell(event->rule),
        text_cell(event->approval_id),
        text_cell(event->grant_id),
        number_cell(event->parent_id),
        text_cell(event->actor),
        number_cell(event->amount),
        text_cell(event->currency),
        number_cell(event->pid),
        number_cell(event->uid),
        bytes_cell(event->hash),
        number_cell(event->fingerprint),
        bytes_cell(event->answer),
        text_cell(event->details),
        text_cell(event->args),
        number_cell(event->hash_version),
        bytes_cell(event->salt),
    };
    static_assert(COUNT_OF(row) <= MAX_COLUMNS, "a driver binds no more cells than that for a row");
    sql_insert(
        store,
        "INSERT INTO events (id, time, type, request, load, session_id, user_id, agent_id, tool, count,"
        " attempt, decision, action, resource, call_id, code, reason, rule, approval_id, grant_id,"
        " parent_id, actor, amount, currency, pid, uid, hash, fingerprint, answer, details, args,"
        " hash_version, salt)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,"
        " ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27, ?28, ?29, ?30, ?31, ?32, ?33)",
        (Cells){row, COUNT_OF(row)});
}

#define IN_RANGE SELECT_EVENTS " WHERE id > ?1 AND id < ?2"
#define OF_REQUEST " AND request = (SELECT key FROM requests WHERE request_id = ?4)"

Rows store_events(Store *store, EventRange range) {
    static const char *const SQL[2][2] = {
        {IN_RANGE " ORDER BY id LIMIT ?3", IN_RANGE " ORDER BY id DESC LIMIT ?3"},
        {IN_RANGE OF_REQUEST " ORDER BY id LIMIT ?3", IN_RANGE OF_REQUEST " ORDER BY id DESC LIMIT ?3"},
    };
    bool by_request = range.request_id.data;
    Value params[] = {number_cell(range.after), number_cell(range.before), number_cell(range.limit),
                      text_cell(range.request_id)};
    return sql_query(store, SQL[by_request][range.newest_first], (Cells){params, by_request ? 4 : 3});
}

bool rows_next_event(Rows *rows, Event *event) {
    return record_next(&EVENT_SHAPE, rows, event, NULL);
}

bool rows_keep_event(Rows *rows, Arena *arena, Event *event) {
    return record_next(&EVENT_SHAPE, rows, event, arena);
}

bool store_find_event(Store *store, int64_t id, Arena *arena, Event *event) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, SELECT_EVENTS " WHERE id = ?1", CELLS(number_cell(id)));
    return record_next(&EVENT_SHAPE, &rows, event, arena);
}

int64_t store_last_event_before(Store *store, Millis time) {
    int64_t low = store_anchor(store).id, high = store_head(store).id;
    while (low < high) {
        int64_t middle = low + (high - low + 1) / 2;
        if (sql_number(store, "SELECT time FROM events WHERE id = ?1", CELLS(number_cell(middle))) < time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

Rows store_approval_events(Store *store, int64_t after, int64_t through) {
    return sql_query(store,
                     "SELECT approval_id, substr(type, length('approval.') + 1) FROM events"
                     " WHERE id > ?1 AND id <= ?2 AND type LIKE 'approval.%' ORDER BY id",
                     CELLS(number_cell(after), number_cell(through)));
}

bool rows_next_approval_event(Rows *rows, Text *approval_id, Status *status) {
    if (!rows_next(rows, 2))
        return false;
    *approval_id = cell_text(&rows->cells[0]);
    *status = status_named(cell_text(&rows->cells[1]));
    return true;
}

Rows store_decisions(Store *store, int64_t after, int64_t before) {
    return sql_query(store,
                     "SELECT time, type, decision, tool FROM events"
                     " WHERE id > ?1 AND id < ?2 AND decision IS NOT NULL ORDER BY id DESC",
                     CELLS(number_cell(after), number_cell(before)));
}

bool rows_next_decision(Rows *rows, Event *event) {
    if (!rows_next(rows, 4))
        return false;
    event->time = cell_number(&rows->cells[0]);
    event->type = cell_text(&rows->cells[1]);
    event->decision = cell_text(&rows->cells[2]);
    event->tool = cell_text(&rows->cells[3]);
    return true;
}
