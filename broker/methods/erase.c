#include "broker/ledger/erasure.h"
#include "broker/methods/methods.h"

enum {
    MAX_NAMED_EVENTS = 1000
};

static void read_events(Params *params, Erasure *erasure) {
    const Value *list = params_value(params, "events");
    erasure->event_count = value_count(list);
    erasure->events = arena_new(params->arena, (erasure->event_count + 1) * sizeof *erasure->events);
    bool is_sound = !list || (erasure->event_count && erasure->event_count <= MAX_NAMED_EVENTS);
    for (size_t i = 0; list && i < erasure->event_count; i++) {
        erasure->events[i] = value_integer(value_at(list, i));
        is_sound &= erasure->events[i] > 0;
    }
    if (!is_sound)
        params_refuse(params, "events", "must be a list of 1 to 1,000 event ids");
}

bool method_erase(Rpc *rpc) {
    Params *params = &rpc->params;
    Erasure erasure = {.author = author_read(rpc)};
    read_events(params, &erasure);
    erasure.request_id = params_id(params, "request_id");
    erasure.user_id = params_id(params, "user_id");
    erasure.secrets = params_flag(params, "secrets", false);
    int64_t after = params_number(params, "after", ERASURE_START, ERASURE_SCRUB, ERASURE_START);
    if ((erasure.event_count > 0) + (erasure.request_id.size > 0) + (erasure.user_id.size > 0) +
            erasure.secrets !=
        1)
        params_refuse(params, "events", "or `request_id`, `user_id` or `secrets`: exactly one is required");
    ErasureStep step;
    if (!params_close(params) || !ledger_erase(rpc->ledger, &erasure, after, &step, &rpc->fault))
        return false;
    group_integer(&rpc->result, "events", step.events);
    group_integer(&rpc->result, "approvals", step.approvals);
    if (step.is_last)
        group_bool(&rpc->result, "scrubbed", step.scrub == SCRUB_DONE);
    else
        group_integer(&rpc->result, "next", step.next);
    if (step.scrub == SCRUB_WAITS_FOR_READER)
        group_bool(&rpc->result, "waiting", true);
    return true;
}
