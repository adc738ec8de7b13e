#include "broker/server/batch.h"

#include "broker/ledger/flush.h"
#include "broker/server/connection.h"
#include "broker/server/watches.h"

#include <stdlib.h>

enum {
    KEPT_BYTES = 1 << 20,
    GATHER_MICROS = 1000,
};

/* A request that awaits the flush. */
typedef struct Entry {
    Connection *connection;
    uint32_t id;
    bool wants_reply;
    size_t reply_size;
    AfterCommit after_commit;
    union {
        struct {
            Decision decision;
            Counts counts;
            int64_t received_us;
        } check;
        WaitTerms wait;
        uint32_t cancelled_id;
        Watch *watch;
    };
} Entry;

Batch *batch_new(void) {
    return memory_new(sizeof(Batch));
}

static void release_buffers(Batch *batch) {
    buffer_deinit(&batch->entries);
    buffer_deinit(&batch->replies);
}

void batch_free(Batch *batch) {
    if (batch)
        release_buffers(batch);
    free(batch);
}

static void hold(Batch *batch, const Entry *entry) {
    buffer_add(&batch->entries, entry, sizeof *entry);
    entry->connection->held_replies++;
    entry->connection->held_bytes += entry->reply_size;
}

void batch_refuse(Connection *connection, uint32_t id, const Fault *fault) {
    Batch *batch = connection->server->batch;
    size_t start = batch->replies.size;
    message_pack_error(&batch->replies, id, fault);
    hold(batch, &(Entry){.connection = connection,
                         .id = id,
                         .wants_reply = true,
                         .reply_size = batch->replies.size - start});
}

static void note_after_commit(Entry *entry, const Rpc *rpc, int64_t received_us) {
    entry->after_commit = rpc->after_commit;
    if (rpc->after_commit == AFTER_COMMIT_DECIDED) {
        entry->check.decision = rpc->decision;
        entry->check.counts = counts_keep(rpc->counts);
        entry->check.received_us = received_us;
    } else if (rpc->after_commit == AFTER_COMMIT_WAIT) {
        entry->wait = wait_terms(rpc->wait.approval_id, rpc->wait.timeout, rpc->ledger->base.id);
    } else if (rpc->after_commit == AFTER_COMMIT_CANCEL) {
        entry->cancelled_id = rpc->cancelled_id;
    } else if (rpc->after_commit == AFTER_COMMIT_WATCH) {
        entry->watch = watch_new(&rpc->watch.filter, rpc->watch.after);
    }
}

/* The result, if there is one to send, is the end of the replies from `start` on. */
static void hold_outcome(Connection *connection, const Message *message, const Rpc *rpc, size_t start,
                         int64_t received_us) {
    if (rpc->after_commit == AFTER_COMMIT_RETRY) {
        connection->server->batch->replies.size = start;
        deferrals_add(connection, message, received_us);
        return;
    }
    Batch *batch = connection->server->batch;
    Entry entry = {
        .connection = connection, .id = message->id, .wants_reply = message->kind == MESSAGE_REQUEST};
    if (!entry.wants_reply || rpc->after_commit == AFTER_COMMIT_WAIT)
        batch->replies.size = start;
    if (!entry.wants_reply && rpc->after_commit != AFTER_COMMIT_CANCEL)
        return;
    entry.reply_size = batch->replies.size - start;
    note_after_commit(&entry, rpc, received_us);
    hold(batch, &entry);
}

void batch_hold(Connection *connection, const Message *message, const Rpc *rpc, Text result,
                int64_t received_us) {
    Buffer *replies = &connection->server->batch->replies;
    size_t start = replies->size;
    message_begin_result(replies, message->id);
    service_finalize(rpc, result, replies);
    hold_outcome(connection, message, rpc, start, received_us);
}

void batch_run(Connection *connection, Message *message, int64_t received_us) {
    Batch *batch = connection->server->batch;
    if (!batch->opened_us)
        batch->opened_us = received_us;
    batch->messages++;
    Rpc rpc;
    rpc.service = connection->server->service;
    rpc.caller = connection->caller;
    rpc.role = connection->role;
    rpc.is_abandoned = connection_is_abandoned(connection);
    rpc.may_wait = deferrals_have_room(connection->server, received_us);

    size_t start = batch->replies.size;
    message_begin_result(&batch->replies, message->id);
    if (service_call(&rpc, message->method, message->params, &batch->replies)) {
        hold_outcome(connection, message, &rpc, start, received_us);
        return;
    }
    batch->replies.size = start;
    if (message->kind == MESSAGE_REQUEST)
        batch_refuse(connection, message->id, &rpc.fault);
}

size_t batch_count(const Batch *batch) {
    return batch->entries.size / sizeof(Entry);
}

size_t batch_bytes(const Batch *batch) {
    return sizeof *batch + batch->entries.capacity + batch->replies.capacity;
}

static bool is_young_with_several_peers(const Batch *batch, size_t count) {
    const Entry *entries = (const Entry *)batch->entries.data;
    return entries[0].connection != entries[count - 1].connection &&
           clock_micros(CLOCK_MONOTONIC) - batch->opened_us < GATHER_MICROS;
}

bool batch_should_gather(Batch *batch) {
    size_t count = batch_count(batch), before = batch->gathered;
    bool should = count > before && is_young_with_several_peers(batch, count);
    batch->gathered = should ? count : 0;
    return should;
}

void batch_fail(Server *server, Batch *batch, const Fault *fault) {
    server_report_failure(server, fault);
    batch->commit = NO_NUMBER;
    batch->replies.size = 0;
    for (size_t i = 0; i < batch_count(batch); i++) {
        Entry *entry = (Entry *)batch->entries.data + i;
        size_t start = batch->replies.size;
        if (entry->wants_reply)
            message_pack_error(&batch->replies, entry->id, fault);
        if (entry->after_commit == AFTER_COMMIT_WATCH)
            watch_free(entry->watch);
        if (entry->after_commit == AFTER_COMMIT_DECIDED)
            free(entry->check.counts.items);
        if (entry->after_commit != AFTER_COMMIT_CANCEL)
            entry->after_commit = AFTER_COMMIT_NONE;
        entry->connection->held_bytes -= entry->reply_size;
        entry->reply_size = batch->replies.size - start;
        entry->connection->held_bytes += entry->reply_size;
    }
}

static void run_after_commit(const Entry *entry, Meters *meters, int64_t now_us) {
    if (entry->after_commit == AFTER_COMMIT_DECIDED) {
        meters->decisions[entry->check.decision]++;
        counts_raise(entry->check.counts);
        meters_add_latency(meters, now_us - entry->check.received_us);
    } else if (entry->after_commit == AFTER_COMMIT_WAIT) {
        waits_add(entry->connection, entry->id, &entry->wait);
    } else if (entry->after_commit == AFTER_COMMIT_CANCEL) {
        waits_cancel(entry->connection, entry->cancelled_id);
    } else if (entry->after_commit == AFTER_COMMIT_WATCH) {
        watch_start(entry->watch, entry->connection);
    } else if (entry->after_commit == AFTER_COMMIT_ANNOUNCE) {
        service_announce_policy(entry->connection->server->service);
    }
}

/* The replies to one read of a connection lie side by side, and go out in one send. */
void batch_answer(Server *server, Batch *batch) {
    const Entry *entries = (const Entry *)batch->entries.data;
    size_t count = batch_count(batch);
    int64_t now_us = clock_micros(CLOCK_MONOTONIC);
    Text run = {buffer_text(&batch->replies).data, 0};
    for (size_t i = 0; i < count; i++) {
        Connection *connection = entries[i].connection;
        run_after_commit(&entries[i], &server->service->meters, now_us);
        connection->held_replies--;
        connection->held_bytes -= entries[i].reply_size;
        run.size += entries[i].reply_size;
        if (i + 1 == count || entries[i + 1].connection != connection) {
            connection_send(connection, run);
            run = (Text){run.data + run.size, 0};
        }
    }
    if (batch_bytes(batch) > KEPT_BYTES)
        release_buffers(batch);
    batch->entries.size = batch->replies.size = 0;
    *batch = (Batch){batch->entries, batch->replies};
}

void batch_commit(Server *server) {
    Batch *batch = server->batch;
    Ledger *ledger = server->service->ledger;
    shared_batch_commit(server);
    bool used_store = ledger->is_open;
    Fault fault;
    if (!ledger_commit(ledger, &fault)) {
        batch_fail(server, batch, &fault);
        return;
    }
    batch->commit = used_store ? ledger_last_commit(ledger) : NO_NUMBER;
    batch->head = ledger->head.id;
}
