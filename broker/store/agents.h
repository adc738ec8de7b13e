/* The agents that were added at run time. */
#pragma once

#include "broker/store/shape.h"
#include "broker/store/store.h"

/* Absent times and numbers are NO_NUMBER. */
typedef struct AgentRow {
    Text id;
    Status status;
    Text name, owner;
    Millis added_at, expires_at;
    Text added_by;
    int64_t added_uid;
    Text note;
    Millis revoked_at;
    Text revoked_by;
    Text permissions; /* JSON: [{resource, actions}] */
    Text folded;      /* the id in lower case, which no two share */
} AgentRow;

/* Its permissions are JSON text, and not among the public fields. */
extern const Shape AGENT_SHAPE;

bool store_has_agents(Store *store);
bool store_find_agent(Store *store, Text folded, Arena *arena, AgentRow *agent);
/* At most `limit`, in the order of their folded ids. */
Rows store_agents(Store *store, Text after, int64_t limit);
/* The agent is borrowed until the next. */
bool rows_next_agent(Rows *rows, AgentRow *agent);

void store_add_agent(Store *store, const AgentRow *agent, Arena *arena);
void store_revoke_agent(Store *store, const AgentRow *agent);
