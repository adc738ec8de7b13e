#include "broker/store/traffic.h"

#include "broker/store/record.h"

#define FIELD(record, member, type)                                                                          \
    { #member, FIELD_##type, offsetof(record, member) }

static const Field TOOL_FIELDS[] = {
    FIELD(ToolTraffic, is_model, NUMBER),
    FIELD(ToolTraffic, name, TEXT),
    FIELD(ToolTraffic, calls, NUMBER),
    FIELD(ToolTraffic, most_in_request, NUMBER),
    FIELD(ToolTraffic, approved, NUMBER),
    FIELD(ToolTraffic, with_agent, NUMBER),
    FIELD(ToolTraffic, with_amount, NUMBER),
    FIELD(ToolTraffic, with_stated_amount, NUMBER),
    FIELD(ToolTraffic, with_currency, NUMBER),
    FIELD(ToolTraffic, first, TIME),
    FIELD(ToolTraffic, last, TIME),
};
static const Shape TOOL = {TOOL_FIELDS, COUNT_OF(TOOL_FIELDS)};

static const Field PEAK_FIELDS[] = {FIELD(Peak, is_model, NUMBER), FIELD(Peak, name, TEXT),
                                    FIELD(Peak, currency, TEXT), FIELD(Peak, used, NUMBER)};
static const Shape PEAK = {PEAK_FIELDS, COUNT_OF(PEAK_FIELDS)};

static const Field ACTIVITY_FIELDS[] = {FIELD(Activity, agent_id, TEXT), FIELD(Activity, action, TEXT),
                                        FIELD(Activity, resource, TEXT), FIELD(Activity, tool, TEXT),
                                        FIELD(Activity, uid, NUMBER)};
static const Shape ACTIVITY = {ACTIVITY_FIELDS, COUNT_OF(ACTIVITY_FIELDS)};

#define SUBJECT "CASE WHEN type = 'tool.executed' THEN 0 ELSE 1 END AS is_model, lower(tool) AS name"

Rows store_tool_traffic(Store *store, int64_t after) {
    return sql_query(store,
                     "SELECT " SUBJECT ", count(*), max(count), count(coalesce(approval_id, grant_id)),"
                     " count(agent_id), count(amount),"
                     " count(*) FILTER (WHERE details LIKE '%\"risk\":{\"amount\":%'),"
                     " count(currency), min(time), max(time)"
                     " FROM events WHERE id > ?1 AND decision = 'allow' GROUP BY 1, 2 ORDER BY 1, 2",
                     CELLS(number_cell(after)));
}

bool rows_next_tool_traffic(Rows *rows, Arena *arena, ToolTraffic *tool) {
    return record_next(&TOOL, rows, tool, arena);
}

/*
 * A counter holds the current slice of its window and the 60 before it. The sums are floats, so that they
 * cannot overflow.
 */
#define PEAKS(currency, cost, events)                                                                        \
    "SELECT is_model, name, currency, CAST(CASE WHEN max(held) < 1e18 THEN max(held) ELSE 1e18 END AS "      \
    "bigint)"                                                                                                \
    " FROM (SELECT is_model, name, currency,"                                                                \
    "  sum(used) OVER (PARTITION BY type, name, currency ORDER BY slice RANGE 60 PRECEDING) AS held"         \
    "  FROM (SELECT " SUBJECT ", " currency " AS currency, time / ?2 AS slice, type,"                        \
    "   sum(CAST(" cost " AS double precision)) AS used"                                                     \
    "   FROM events WHERE id > ?1 AND " events " GROUP BY 1, 2, 3, 4, 5) AS slices) AS windows"              \
    " GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"

Rows store_call_peaks(Store *store, int64_t after, Millis window) {
    return sql_query(store, PEAKS("CAST(NULL AS text)", "1", "decision = 'allow'"),
                     CELLS(number_cell(after), number_cell(window_slice(window))));
}

/* For a model it is the larger of the estimates and the real costs. */
Rows store_amount_peaks(Store *store, int64_t after, Millis window) {
    return sql_query(store,
                     PEAKS("upper(currency)", "amount",
                           "amount IS NOT NULL AND (decision = 'allow' OR type = 'cost.recorded')"),
                     CELLS(number_cell(after), number_cell(window_slice(window))));
}

bool rows_next_peak(Rows *rows, Arena *arena, Peak *peak) {
    return record_next(&PEAK, rows, peak, arena);
}

Rows store_activities(Store *store, int64_t after, bool only_allowed) {
    return sql_query(store,
                     "SELECT DISTINCT agent_id, action, resource, tool, uid FROM events"
                     " WHERE id > ?1 AND type LIKE 'tool.%' AND decision IN ('allow', ?2)"
                     " ORDER BY 1, 2, 3, 4, 5",
                     CELLS(number_cell(after), text_cell(only_allowed ? TEXT("allow") : TEXT("escalate"))));
}

bool rows_next_activity(Rows *rows, Activity *activity) {
    return record_next(&ACTIVITY, rows, activity, NULL);
}

Rows store_allowed_tools(Store *store, int64_t after) {
    return sql_query(store,
                     "SELECT DISTINCT tool FROM events WHERE id > ?1 AND type = 'tool.executed' ORDER BY 1",
                     CELLS(number_cell(after)));
}

Rows store_names_seen(Store *store, int64_t after, Text column) {
    return sql_query(store,
                     "SELECT DISTINCT CASE CAST(?2 AS text) WHEN 'agent_id' THEN agent_id"
                     " WHEN 'session_id' THEN session_id WHEN 'request_id' THEN request_id ELSE tool END"
                     " FROM event_rows WHERE id > ?1 AND decision IS NOT NULL",
                     CELLS(number_cell(after), text_cell(column)));
}

bool rows_next_name(Rows *rows, Text *name) {
    if (!rows_next(rows, 1))
        return false;
    *name = cell_text(&rows->cells[0]);
    return true;
}
