#include "broker/store/agents.h"

#include "broker/store/record.h"

#define FIELD(member, type)                                                                                  \
    { #member, FIELD_##type, offsetof(AgentRow, member) }

static const Field FIELDS[] = {
    FIELD(id, TEXT),       FIELD(status, STATUS),   FIELD(name, TEXT),       FIELD(owner, TEXT),
    FIELD(added_at, TIME), FIELD(expires_at, TIME), FIELD(added_by, TEXT),   FIELD(added_uid, NUMBER),
    FIELD(note, TEXT),     FIELD(revoked_at, TIME), FIELD(revoked_by, TEXT), FIELD(permissions, TEXT),
    FIELD(folded, TEXT),
};
const Shape AGENT_SHAPE = {FIELDS, COUNT_OF(FIELDS), COUNT_OF(FIELDS) - 2};

#define COLUMNS                                                                                              \
    "id, status, name, owner, added_at, expires_at, added_by, added_uid, note, revoked_at, revoked_by, "     \
    "permissions, folded"

bool store_has_agents(Store *store) {
    return sql_number(store, "SELECT 1 FROM agent_rows LIMIT 1", NO_CELLS) != NO_NUMBER;
}

bool store_find_agent(Store *store, Text folded, Arena *arena, AgentRow *agent) {
    CLEANUP(rows_deinit)
    Rows rows =
        sql_query(store, "SELECT " COLUMNS " FROM agent_rows WHERE folded = ?1", CELLS(text_cell(folded)));
    return record_next(&AGENT_SHAPE, &rows, agent, arena);
}

Rows store_agents(Store *store, Text after, int64_t limit) {
    return sql_query(store, "SELECT " COLUMNS " FROM agent_rows WHERE folded > ?1 ORDER BY folded LIMIT ?2",
                     CELLS(text_cell(text_or(after, TEXT(""))), number_cell(limit)));
}

bool rows_next_agent(Rows *rows, AgentRow *agent) {
    return record_next(&AGENT_SHAPE, rows, agent, NULL);
}

void store_add_agent(Store *store, const AgentRow *agent, Arena *arena) {
    sql_write(store,
              "INSERT INTO agent_rows (" COLUMNS
              ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
              record_cells(&AGENT_SHAPE, agent, arena));
}

void store_revoke_agent(Store *store, const AgentRow *agent) {
    sql_write(store,
              "UPDATE agent_rows SET status = 'revoked', revoked_at = ?2, revoked_by = ?3 WHERE folded = ?1",
              CELLS(text_cell(agent->folded), number_cell(agent->revoked_at), text_cell(agent->revoked_by)));
}
