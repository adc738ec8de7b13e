/* Adding, listing and revoking agents at run time. */
#include "broker/ledger/agents.h"
#include "broker/methods/methods.h"
#include "broker/methods/rows.h"

enum {
    /* So that the event which adds an agent holds all of them. */
    MAX_PERMISSIONS_BYTES = 12 << 10
};

static void read_permission(Params *outer, const Value *item, Buffer *json) {
    static const Text EXECUTE = {"execute", sizeof "execute" - 1};
    if (!value_is(item, MSGPACK_OBJECT_MAP)) {
        params_refuse(outer, "permissions", "must be a list of {resource, actions}");
        return;
    }
    Value map = *item;
    Params params = {.map = &map, .prefix = "permissions.", .arena = outer->arena, .fault = outer->fault};
    params_require(&params, "resource", NULL);
    Text resource = params_note(&params, "resource");
    TextList actions = params_ids(&params, "actions");
    if (resource.data && !resource.size)
        params_refuse(&params, "resource", "is empty");
    if (actions.items && !actions.count)
        params_refuse(&params, "actions", "is empty: leave it out for `execute`");
    params_close(&params);
    buffer_add_text(json, TEXT("{\"resource\":"));
    text_to_json(json, resource);
    buffer_add_text(json, TEXT(",\"actions\":"));
    texts_to_json(json, actions.count ? actions : (TextList){&EXECUTE, 1});
    buffer_add_char(json, '}');
}

static Text read_permissions(Params *params) {
    const Value *list = params_value(params, "permissions");
    if (list && !value_is(list, MSGPACK_OBJECT_ARRAY))
        params_refuse(params, "permissions", "must be a list of {resource, actions}");
    CLEANUP(buffer_deinit) Buffer json = {0};
    buffer_add_char(&json, '[');
    for (size_t i = 0; i < value_count(list) && json.size < MAX_PERMISSIONS_BYTES; i++) {
        if (i)
            buffer_add_char(&json, ',');
        read_permission(params, value_at(list, i), &json);
    }
    if (json.size >= MAX_PERMISSIONS_BYTES)
        params_refuse(params, "permissions", "may take at most 12 KiB: use patterns");
    buffer_add_char(&json, ']');
    return text_copy(params->arena, buffer_text(&json));
}

static void pack_agent(Group *map, const AgentRow *agent, Arena *arena) {
    Value permissions = {0};
    Fault fault;
    value_from_json(agent->permissions, arena, &permissions, &fault);
    row_pack(&AGENT_SHAPE, agent, map);
    group_value(map, "permissions", &permissions);
}

bool method_add_agent(Rpc *rpc) {
    Params *params = &rpc->params;
    params_require(params, "owner", "permissions", NULL);
    AgentRow agent = {.id = params_id(params, "id")}, other;
    agent.name = params_id(params, "name");
    agent.owner = params_id(params, "owner");
    agent.permissions = read_permissions(params);
    Millis ttl = params_number(params, "ttl_ms", 1, MAX_DURATION, NO_NUMBER);
    Author author = author_read(rpc);
    if (agent.id.data && memchr(agent.id.data, '*', agent.id.size))
        params_refuse(params, "id", "names one agent, so it cannot have a *");
    if (!params_close(params))
        return false;
    if (ledger_find_agent(rpc->ledger, agent.id, &other))
        return FAIL(&rpc->fault, FAULT_ALREADY_DECIDED, "the agent %.*s is already %.*s: choose another id",
                    TEXT_ARGS(other.id), TEXT_ARGS(status_name(other.status)));
    ledger_add_agent(rpc->ledger, &agent, ttl, &author);
    pack_agent(&rpc->result, &agent, &rpc->ledger->arena);
    return true;
}

bool method_revoke_agent(Rpc *rpc) {
    params_require(&rpc->params, "id", NULL);
    Text id = params_id(&rpc->params, "id");
    Author author = author_read(rpc);
    if (!params_close(&rpc->params))
        return false;
    AgentRow agent;
    if (!ledger_find_agent(rpc->ledger, id, &agent))
        return FAIL(&rpc->fault, FAULT_NOT_FOUND,
                    "no agent %.*s was added at run time; `pause` stops any other", TEXT_ARGS(id));
    if (agent.status == STATUS_REVOKED)
        return FAIL(&rpc->fault, FAULT_ALREADY_DECIDED, "the agent %.*s is already revoked",
                    TEXT_ARGS(agent.id));
    ledger_revoke_agent(rpc->ledger, &agent, &author);
    pack_agent(&rpc->result, &agent, &rpc->ledger->arena);
    return true;
}

bool method_agents(Rpc *rpc) {
    Params *params = &rpc->params;
    Ledger *ledger = rpc->ledger;
    Text owner = params_id(params, "owner"), after = params_id(params, "after"), reached = after;
    Status status = params_status(params, "status");
    int64_t limit = page_limit(params);
    if (!params_close(params))
        return false;

    bool has_more = false;
    Page page = page_begin(rpc, "agents", limit);
    CLEANUP(rows_deinit) Rows rows = ledger_agents(ledger, after, MAX_PAGE_SCAN + 1);
    for (AgentRow agent; ledger_next_agent(ledger, &rows, &agent) && !(has_more = !page_has_room(&page));) {
        reached = text_copy(&ledger->arena, agent.folded);
        if ((owner.data && !text_equal(owner, agent.owner)) || (status && status != agent.status))
            continue;
        Group row = group_begin_map(group_item(&page.rows));
        pack_agent(&row, &agent, &ledger->arena);
        group_end(&row);
    }
    group_end(&page.rows);
    if (has_more)
        group_text(&rpc->result, "next", reached);
    return true;
}
