/* Agents that operators add and revoke while the broker runs. */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/store/agents.h"

/* Sets call->agent if its agent_id names one. A call with no user_id is then made for that agent's owner. */
void ledger_identify(Ledger *ledger, Call *call);

/* In any ASCII case. Statuses are as of now. */
bool ledger_find_agent(Ledger *ledger, Text id, AgentRow *agent);
Rows ledger_agents(Ledger *ledger, Text after, int64_t limit);
bool ledger_next_agent(const Ledger *ledger, Rows *rows, AgentRow *agent);

/* Takes the name, owner and permissions, and an id that is free or absent; fills in the rest. */
void ledger_add_agent(Ledger *ledger, AgentRow *agent, Millis ttl, const Author *author);
void ledger_revoke_agent(Ledger *ledger, AgentRow *agent, const Author *author);

/* For a replay: copies another store's agents as if none had ended, since the calls tell when one had. */
void ledger_copy_agents(Ledger *ledger, Store *history);
