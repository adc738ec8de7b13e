#include "broker/server/deferred.h"

#include "broker/server/connection.h"

#include <stdlib.h>

enum {
    /* Clients give up after five seconds. A refusal that says why is better than that. */
    LONGEST_WAIT_MICROS = 4000000,
    MOST_BYTES = 64 << 20,
    RUN_MICROS = 10000,
};

typedef struct Deferred {
    STAILQ_ENTRY(Deferred) link;
    Connection *connection;
    int64_t received_us;
    Buffer request;
} Deferred;

bool deferrals_have_room(const Server *server, int64_t received_us) {
    return !server->is_stopping && server->deferrals.bytes < MOST_BYTES &&
           received_us >= server->deferrals.overdue_us;
}

/* A worker that has lost its connection may send the call again meanwhile, and that copy may be decided
 * first. */
static void pack_params(Buffer *out, const Value *params) {
    bool may_be_resent = value_get(params, "attempt");
    Group map = group_begin_map(out);
    for (const msgpack_object_kv *member = params->via.map.ptr;
         member < params->via.map.ptr + params->via.map.size; member++)
        if (!may_be_resent || !text_is(value_text(&member->key), "resend")) {
            pack_value(group_item(&map), &member->key);
            pack_value(out, &member->val);
        }
    if (may_be_resent)
        group_bool(&map, "resend", true);
    group_end(&map);
}

void deferrals_add(Connection *connection, const Message *message, int64_t received_us) {
    Deferrals *deferrals = &connection->server->deferrals;
    Deferred *deferred = memory_new(sizeof *deferred);
    *deferred = (Deferred){.connection = connection, .received_us = received_us};
    if (message->kind == MESSAGE_REQUEST)
        message_begin_request(&deferred->request, message->id, "check");
    else
        message_begin_notification(&deferred->request, "check");
    pack_params(&deferred->request, value_at(message->params, 0));
    if (!deferrals->count++)
        STAILQ_INIT(&deferrals->queue);
    STAILQ_INSERT_TAIL(&deferrals->queue, deferred, link);
    deferrals->bytes += sizeof *deferred + deferred->request.capacity;
    ledger_remind(connection->server->service->ledger, 0);
    /* This keeps the connection until the check has been run. */
    connection->held_replies++;
}

/* Nobody would hear the answer of a connection that has been closed. */
static void run_first(Server *server) {
    Deferrals *deferrals = &server->deferrals;
    Deferred *deferred = STAILQ_FIRST(&deferrals->queue);
    Connection *connection = deferred->connection;
    STAILQ_REMOVE_HEAD(&deferrals->queue, link);
    deferrals->count--;
    deferrals->to_run -= deferrals->to_run > 0;
    deferrals->bytes -= sizeof *deferred + deferred->request.capacity;
    if (connection->fd >= 0)
        connection_run(connection, buffer_text(&deferred->request), deferred->received_us);
    connection->held_replies--;
    connection_send(connection, NO_TEXT);
    buffer_deinit(&deferred->request);
    free(deferred);
    server_end_turn(server);
}

static bool first_is_due(const Deferrals *deferrals) {
    return deferrals->count &&
           (deferrals->to_run || STAILQ_FIRST(&deferrals->queue)->received_us < deferrals->overdue_us);
}

void deferrals_run(Server *server) {
    Deferrals *deferrals = &server->deferrals;
    Ledger *ledger = server->service->ledger;
    int64_t now_us = clock_micros(CLOCK_MONOTONIC);
    if (ledger->incomplete_limits < deferrals->incomplete_limits || !ledger->incomplete_limits)
        deferrals->to_run = deferrals->count;
    deferrals->incomplete_limits = ledger->incomplete_limits;
    deferrals->overdue_us = now_us - LONGEST_WAIT_MICROS;
    while (first_is_due(deferrals) && clock_micros(CLOCK_MONOTONIC) < now_us + RUN_MICROS)
        run_first(server);
    if (first_is_due(deferrals))
        ledger_remind(ledger, ledger->now);
}

void deferrals_end(Server *server) {
    while (server->deferrals.count)
        run_first(server);
}
