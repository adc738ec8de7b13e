#include "broker/methods/filter.h"

#include "broker/decide/answer.h"
#include "broker/policy/match/pattern.h"

enum {
    MAX_TYPES = 64
};

static bool is_decision(Text name) {
    for (Decision decision = 0; decision < DECISION_COUNT; decision++)
        if (text_equal(name, decision_name(decision)))
            return true;
    return false;
}

Filter filter_read(Params *params) {
    Filter filter = {
        .types = params_ids(params, "types"),
        .request_id = params_id(params, "request_id"),
        .session_id = params_id(params, "session_id"),
        .user_id = params_id(params, "user_id"),
        .agent_id = params_id(params, "agent_id"),
        .tool = params_id(params, "tool"),
        .decision = params_id(params, "decision"),
        .since = params_time(params, "since"),
    };
    if (filter.types.count > MAX_TYPES)
        params_refuse(params, "types", "may hold at most 64 patterns");
    if (filter.decision.data && !is_decision(filter.decision))
        params_refuse(params, "decision", "must be allow, deny or escalate");
    return filter;
}

Filter filter_copy(const Filter *filter, Arena *arena) {
    Text *types = arena_new(arena, filter->types.count * sizeof *types);
    for (size_t i = 0; i < filter->types.count; i++)
        types[i] = text_copy(arena, filter->types.items[i]);
    return (Filter){
        .types = {types, filter->types.count},
        .request_id = text_copy(arena, filter->request_id),
        .session_id = text_copy(arena, filter->session_id),
        .user_id = text_copy(arena, filter->user_id),
        .agent_id = text_copy(arena, filter->agent_id),
        .tool = text_copy(arena, filter->tool),
        .decision = text_copy(arena, filter->decision),
        .since = filter->since,
    };
}

static bool agrees(Text wanted, Text actual) {
    return !wanted.data || text_equal(wanted, actual);
}

bool filter_wants_type(const Filter *filter, Text type) {
    return !filter->types.count || patterns_permit(filter->types, type);
}

bool filter_passes(const Filter *filter, const Event *event) {
    return event->time >= filter->since && filter_wants_type(filter, event->type) &&
           agrees(filter->request_id, event->request_id) && agrees(filter->session_id, event->session_id) &&
           agrees(filter->user_id, event->user_id) && agrees(filter->agent_id, event->agent_id) &&
           (!filter->tool.data || text_equal_folded(filter->tool, event->tool)) &&
           agrees(filter->decision, event->decision);
}
