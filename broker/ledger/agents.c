#include "broker/ledger/agents.h"

#include "broker/audit/details.h"

typedef struct CachedAgent {
    bool is_known;
    bool exists;
    AgentRow row;
    const Permission *permissions;
    size_t permission_count;
} CachedAgent;

/*
 * The entry for the empty id says whether the store has any agent at all. Most have none, and so need no
 * query for each call.
 */
static CachedAgent *cached_agent(Ledger *ledger, Text folded) {
    bool is_new;
    return cache_get(&ledger->cache, (CacheKey){CACHED_AGENT, 0, folded}, sizeof(CachedAgent), &is_new);
}

static bool has_agents(Ledger *ledger) {
    CachedAgent *any = cached_agent(ledger, TEXT(""));
    if (!any->is_known)
        *any = (CachedAgent){.is_known = true, .exists = store_has_agents(ledger->store)};
    return any->exists;
}

static Value parsed(Text json, Arena *arena) {
    Value value = {0};
    Fault fault;
    value_from_json(json, arena, &value, &fault);
    return value;
}

static void read_permissions(CachedAgent *cached, Arena *arena) {
    Value list = parsed(cached->row.permissions, arena);
    Permission *permissions = arena_new(arena, value_count(&list) * sizeof *permissions);
    for (size_t i = 0; i < value_count(&list); i++)
        permissions[i] =
            (Permission){.agent = cached->row.id,
                         .resource = value_text(value_get(value_at(&list, i), "resource")),
                         .actions = value_texts(value_get(value_at(&list, i), "actions"), arena)};
    cached->permissions = permissions;
    cached->permission_count = value_count(&list);
}

static const CachedAgent *find_agent(Ledger *ledger, Text id) {
    if (!id.data || !has_agents(ledger))
        return NULL;
    Text folded = text_lower(&ledger->arena, id);
    CachedAgent *cached = cached_agent(ledger, folded);
    if (!cached->is_known) {
        cached->is_known = true;
        cached->exists = store_find_agent(ledger->store, folded, &ledger->cache.arena, &cached->row);
        if (cached->exists)
            read_permissions(cached, &ledger->cache.arena);
        ledger->cache.bytes += 4 * cached->row.permissions.size;
    }
    return cached->exists ? cached : NULL;
}

static Status status_now(const Ledger *ledger, const AgentRow *agent) {
    return agent->expires_at == NO_NUMBER ? agent->status
                                          : status_at(agent->status, agent->expires_at, ledger->now);
}

void ledger_identify(Ledger *ledger, Call *call) {
    const CachedAgent *cached = find_agent(ledger, call->agent_id);
    if (!cached || cached->row.added_at > ledger->now)
        return;
    AddedAgent *agent = arena_new(&ledger->arena, sizeof *agent);
    agent->has_ended = status_now(ledger, &cached->row) != STATUS_ACTIVE;
    /* Another case of the id meets the agent's restrictions, and has none of its permissions. */
    if (text_equal(cached->row.id, call->agent_id)) {
        agent->permissions = cached->permissions;
        agent->permission_count = cached->permission_count;
    }
    call->agent = agent;
    call->user_id = text_or(call->user_id, cached->row.owner);
}

bool ledger_find_agent(Ledger *ledger, Text id, AgentRow *agent) {
    const CachedAgent *cached = find_agent(ledger, id);
    if (cached) {
        *agent = cached->row;
        agent->status = status_now(ledger, agent);
    }
    return cached;
}

Rows ledger_agents(Ledger *ledger, Text after, int64_t limit) {
    return store_agents(ledger->store, after, limit);
}

bool ledger_next_agent(const Ledger *ledger, Rows *rows, AgentRow *agent) {
    if (!rows_next_agent(rows, agent))
        return false;
    agent->status = status_now(ledger, agent);
    return true;
}

static void note_change(Ledger *ledger, Text type, const AgentRow *agent, const Author *author) {
    Value permissions = parsed(agent->permissions, &ledger->arena);
    Details details = {0};
    details_add_text(&details, "name", agent->name);
    details_add(&details, "permissions", &permissions);
    if (agent->expires_at != NO_NUMBER)
        details_add_number(&details, "ttl_ms", agent->expires_at - agent->added_at);
    Event event = event_of_type(type);
    event.agent_id = agent->id;
    event.user_id = agent->owner;
    event.actor = author->by;
    event.reason = author->note;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, author->caller);
    cached_agent(ledger, TEXT(""))->is_known = false;
    cached_agent(ledger, agent->folded)->is_known = false;
    ledger->must_sync = true;
}

void ledger_add_agent(Ledger *ledger, AgentRow *agent, Millis ttl, const Author *author) {
    if (!agent->id.data)
        agent->id = unguessable_id("ag_", &ledger->arena);
    agent->folded = text_lower(&ledger->arena, agent->id);
    agent->status = STATUS_ACTIVE;
    agent->added_at = ledger->now;
    agent->expires_at = ttl == NO_NUMBER ? NO_NUMBER : ledger->now + ttl;
    agent->added_by = author->by;
    agent->added_uid = author->caller.uid;
    agent->note = author->note;
    agent->revoked_at = NO_NUMBER;
    store_add_agent(ledger->store, agent, &ledger->arena);
    note_change(ledger, TEXT("agent.added"), agent, author);
}

void ledger_revoke_agent(Ledger *ledger, AgentRow *agent, const Author *author) {
    agent->status = STATUS_REVOKED;
    agent->revoked_at = ledger->now;
    agent->revoked_by = author->by;
    store_revoke_agent(ledger->store, agent);
    note_change(ledger, TEXT("agent.revoked"), agent, author);
}

void ledger_copy_agents(Ledger *ledger, Store *history) {
    CLEANUP(rows_deinit) Rows rows = store_agents(history, NO_TEXT, INT64_MAX);
    for (AgentRow agent; rows_next_agent(&rows, &agent); arena_clear(&ledger->arena)) {
        agent.status = STATUS_ACTIVE;
        agent.expires_at = NO_NUMBER;
        store_add_agent(ledger->store, &agent, &ledger->arena);
    }
}
