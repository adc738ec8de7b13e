/* The requests that share a commit. Their replies are held here until then, and replaced if it fails. */
#pragma once

#include "broker/server/shared_batch.h"

typedef struct Batch {
    Buffer entries;
    Buffer replies;
    size_t gathered; /* entries at the last look. It outlasts an early commit, so looking always ends */
    int64_t opened_us;
    Millis complained_at;
    SharedBatch shared;
} Batch;

void batch_deinit(Batch *batch);

/* Runs a request or a notification. */
void batch_run(Connection *connection, Message *message, int64_t received_us);
/* Holds the reply to a request that has been run and committed elsewhere. A wait has none yet. */
void batch_hold(Connection *connection, uint32_t id, const Rpc *rpc, Text result, int64_t received_us);
/* Logs that the store has failed, but not too often. */
void batch_complain(Batch *batch, const Fault *fault);
/* Holds an error, so that it follows the replies before it. */
void batch_refuse(Connection *connection, uint32_t id, const Fault *fault);

/* Whether it holds so much that it should not wait for the end of the pass. */
bool batch_is_full(const Batch *batch);
/*
 * Whether to look at the sockets once more, without waiting, before the commit. Peers that were answered last
 * have often asked again by now, and would otherwise need a commit of their own.
 */
bool batch_should_gather(Batch *batch);
void batch_commit(Server *server);
