/* Which events `events` and `watch` are asked for. What is absent does not narrow them. */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/methods/params.h"

typedef struct Filter {
    TextList types;
    Text request_id, session_id, user_id, agent_id, tool, decision;
    Millis since;
} Filter;

Filter filter_read(Params *params);
Filter filter_copy(const Filter *filter, Arena *arena);
bool filter_wants_type(const Filter *filter, Text type);
bool filter_passes(const Filter *filter, const Event *event);
