#include "broker/server/shared_batch.h"

#include "broker/ledger/shared.h"
#include "broker/server/connection.h"

#include <assert.h>

enum {
    FULL_BYTES = 1 << 20
};

struct Queued {
    Connection *connection;
    Text bytes; /* absent if it was refused as it came */
    int64_t received_us;
    Message message;
    Rpc rpc;
    bool has_succeeded;
    size_t result_start, result_end;
};

/* The requests that share one commit. */
typedef struct Run {
    Queued **requests;
    size_t count;
} Run;

static void plan(Queued *request, Arena *arena) {
    Connection *connection = request->connection;
    if (!request->bytes.data)
        return;
    request->rpc.service = connection->server->service;
    request->rpc.caller = connection->caller;
    request->rpc.role = connection->role;
    request->rpc.is_abandoned = connection_is_abandoned(connection);
    request->rpc.may_wait = deferrals_have_room(connection->server, request->received_us);
    message_decode(request->bytes, arena, &request->message);
    service_plan(&request->rpc, request->message.method, request->message.params, arena);
}

static Queued *enqueue(Connection *connection) {
    SharedBatch *batch = &connection->server->shared;
    assert(batch->count < MAX_QUEUED);
    if (!batch->count)
        arena_init(&batch->arena);
    Queued *request = batch->requests[batch->count++] = arena_new(&batch->arena, sizeof *request);
    request->connection = connection;
    /* This keeps the connection open until the request has been run. */
    connection->held_replies++;
    return request;
}

void shared_batch_add(Connection *connection, Text bytes, int64_t received_us) {
    SharedBatch *batch = &connection->server->shared;
    Queued *request = enqueue(connection);
    request->bytes = text_copy(&batch->arena, bytes);
    request->received_us = received_us;
    batch->bytes += bytes.size;
    plan(request, &batch->arena);
}

void shared_batch_refuse(Connection *connection, uint32_t id, const Fault *fault) {
    Queued *request = enqueue(connection);
    request->message = (Message){.kind = MESSAGE_REQUEST, .id = id};
    request->rpc.fault = *fault;
}

static bool ends_with_admin(const SharedBatch *batch) {
    return batch->count && rpc_is_for_admins(&batch->requests[batch->count - 1]->rpc);
}

bool shared_batch_is_full(const SharedBatch *batch) {
    return batch->count == MAX_QUEUED || batch->bytes > FULL_BYTES || ends_with_admin(batch);
}

static void prefetch(Ledger *ledger, void *context) {
    const Run *run = context;
    for (size_t i = 0; i < run->count; i++)
        service_prefetch(&run->requests[i]->rpc);
    arena_clear(&ledger->arena);
}

static bool needs_store(Run run) {
    for (size_t i = 0; i < run.count; i++)
        if (rpc_needs_store(&run.requests[i]->rpc))
            return true;
    return false;
}

static bool try_once(Ledger *ledger, Run run, Buffer *results, Fault *fault) {
    if (needs_store(run))
        ledger_load(ledger, prefetch, &run);
    results->size = 0;
    for (size_t i = 0; i < run.count; i++) {
        Queued *request = run.requests[i];
        request->result_start = results->size;
        request->has_succeeded = service_run(&request->rpc, results);
        request->result_end = results->size;
    }
    return ledger_commit(ledger, fault);
}

/* `failure` is that of the commit, or NULL. */
static void hand_over(const Queued *request, const Buffer *results, const Fault *failure) {
    request->connection->held_replies--;
    if (!failure && request->has_succeeded) {
        Text result = {results->data + request->result_start, request->result_end - request->result_start};
        batch_hold(request->connection, &request->message, &request->rpc, result, request->received_us);
    } else if (request->message.kind == MESSAGE_REQUEST) {
        batch_refuse(request->connection, request->message.id, failure ? failure : &request->rpc.fault);
    }
    /* A peer that has ended may have been waiting only for this. */
    if (!request->connection->held_replies)
        connection_send(request->connection, NO_TEXT);
}

static void commit_run(Server *server, Run run) {
    Ledger *ledger = server->service->ledger;
    CLEANUP(buffer_deinit) Buffer results = {0};
    Fault fault;
    bool committed;
    while (!(committed = try_once(ledger, run, &results, &fault)) && fault.code == FAULT_STALE)
        for (size_t i = 0; i < run.count; i++)
            plan(run.requests[i], &server->shared.arena);
    if (!committed)
        server_report_failure(server, &fault);
    for (size_t i = 0; i < run.count; i++)
        hand_over(run.requests[i], &results, committed ? NULL : &fault);
    arena_clear(&ledger->arena);
}

void shared_batch_commit(Server *server) {
    SharedBatch *batch = &server->shared;
    if (!batch->count)
        return;
    size_t workers = batch->count - ends_with_admin(batch);
    if (workers)
        commit_run(server, (Run){batch->requests, workers});
    if (workers < batch->count)
        commit_run(server, (Run){batch->requests + workers, 1});
    arena_deinit(&batch->arena);
    batch->count = batch->bytes = 0;
}

void shared_batch_commit_maintenance(Server *server) {
    Ledger *ledger = server->service->ledger;
    Fault fault;
    bool committed;
    while (!(committed = ledger_commit(ledger, &fault)) && fault.code == FAULT_STALE)
        ledger_maintain(ledger);
    if (!committed)
        server_report_failure(server, &fault);
}
