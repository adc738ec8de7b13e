#include "broker/server/pipeline.h"

#include "broker/ledger/flush.h"
#include "broker/server/server.h"

void pipeline_init(Pipeline *pipeline, int64_t head) {
    *pipeline = (Pipeline){.flushed_head = head};
    STAILQ_INIT(&pipeline->batches);
}

void pipeline_deinit(Pipeline *pipeline) {
    batch_free(pipeline->spare);
}

bool pipeline_is_empty(const Pipeline *pipeline) {
    return STAILQ_EMPTY(&pipeline->batches);
}

static FlushState flush_state(Server *server, const Batch *batch, Fault *fault) {
    return batch->commit == NO_NUMBER ? FLUSH_DONE
                                      : ledger_flush_state(server->service->ledger, batch->commit, fault);
}

bool pipeline_has_open_batch(const Server *server) {
    return batch_count(server->batch) || server->shared.count || server->service->ledger->is_open;
}

void pipeline_commit(Server *server) {
    Pipeline *pipeline = &server->pipeline;
    Batch *batch = server->batch;
    if (!pipeline_has_open_batch(server)) {
        batch->messages = batch->opened_us = 0;
        return;
    }
    batch_commit(server);
    batch->committed_us = clock_micros(CLOCK_MONOTONIC);
    STAILQ_INSERT_TAIL(&pipeline->batches, batch, link);
    pipeline->bytes += batch_bytes(batch);
    server->batch = pipeline->spare ? pipeline->spare : batch_new();
    pipeline->spare = NULL;
}

static void answer_flushed(Server *server) {
    Pipeline *pipeline = &server->pipeline;
    for (Batch *batch; (batch = STAILQ_FIRST(&pipeline->batches));) {
        Fault fault;
        FlushState state = flush_state(server, batch, &fault);
        if (state == FLUSH_PENDING)
            return;
        STAILQ_REMOVE_HEAD(&pipeline->batches, link);
        pipeline->bytes -= batch_bytes(batch);
        if (state == FLUSH_FAILED)
            batch_fail(server, batch, &fault);
        else if (batch->commit != NO_NUMBER)
            pipeline->flushed_head = batch->head;
        if (batch->messages)
            pipeline->last_wait_us = clock_micros(CLOCK_MONOTONIC) - batch->committed_us;
        batch_answer(server, batch);
        batch_free(pipeline->spare);
        pipeline->spare = batch;
    }
}

void pipeline_advance(Server *server) {
    Ledger *ledger = server->service->ledger;
    ledger_start_flush(ledger);
    answer_flushed(server);
    /* A flush may have ended between the two steps above, and then the next has yet to be started. */
    ledger_start_flush(ledger);
}

void pipeline_drain(Server *server) {
    Fault fault;
    pipeline_commit(server);
    ledger_flush(server->service->ledger, &fault);
    answer_flushed(server);
}
