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

bool pipeline_is_flushing(Server *server) {
    const Batch *oldest = STAILQ_FIRST(&server->pipeline.batches);
    Fault fault;
    return oldest && flush_state(server, oldest, &fault) == FLUSH_PENDING;
}

void pipeline_commit(Server *server) {
    Pipeline *pipeline = &server->pipeline;
    Batch *batch = server->batch;
    if (!batch_count(batch) && !server->shared.count && !server->service->ledger->is_open)
        return;
    batch_commit(server);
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
        batch_answer(server, batch);
        batch_free(pipeline->spare);
        pipeline->spare = batch;
    }
}

/* Handing a flush to the helper and hearing back takes two wake-ups, which only pays if others are asking. */
static bool holds_a_lone_call(const Pipeline *pipeline) {
    const Batch *oldest = STAILQ_FIRST(&pipeline->batches);
    return oldest && !STAILQ_NEXT(oldest, link) && !oldest->is_flush_started && batch_count(oldest) == 1;
}

void pipeline_advance(Server *server) {
    Pipeline *pipeline = &server->pipeline;
    Ledger *ledger = server->service->ledger;
    Fault fault;
    if (holds_a_lone_call(pipeline) && !ledger->is_open)
        ledger_flush(ledger, &fault);
    else
        ledger_start_flush(ledger);
    answer_flushed(server);
    /* A flush may have ended between the two steps above, and then the next has yet to be started. */
    ledger_start_flush(ledger);
    if (!pipeline_is_empty(pipeline))
        STAILQ_FIRST(&pipeline->batches)->is_flush_started = true;
}

void pipeline_drain(Server *server) {
    Fault fault;
    pipeline_commit(server);
    ledger_flush(server->service->ledger, &fault);
    answer_flushed(server);
}
