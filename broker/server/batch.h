/* The requests that share a commit. Their replies are held until its flush, and replaced if either fails. */
#pragma once

#include "broker/methods/service.h"
#include "proto/wire/message.h"

#include <sys/queue.h>

typedef struct Server Server;
typedef struct Connection Connection;

typedef struct Batch {
    Buffer entries;
    Buffer replies;
    size_t messages; /* that were run in it, notifications too */
    size_t gathered; /* entries at the last look */
    int64_t opened_us;

    /* Once it is committed: */
    STAILQ_ENTRY(Batch) link;
    int64_t commit; /* what must be flushed before it is answered, or NO_NUMBER */
    int64_t head;   /* the last event that it saw or logged */
    int64_t committed_us;
} Batch;

Batch *batch_new(void);
/* Takes NULL. */
void batch_free(Batch *batch);

/* Runs a request or a notification in the server's open batch. */
void batch_run(Connection *connection, Message *message, int64_t received_us);
/* Holds the reply to a request that has been run and committed elsewhere. A wait has none yet. */
void batch_hold(Connection *connection, const Message *message, const Rpc *rpc, Text result,
                int64_t received_us);
/* Holds an error, so that it follows the replies before it. */
void batch_refuse(Connection *connection, uint32_t id, const Fault *fault);

size_t batch_count(const Batch *batch);
/* The memory that it holds. */
size_t batch_bytes(const Batch *batch);
/*
 * Whether to look at the sockets once more, without waiting, before the commit. Peers that were answered last
 * have often asked again by now, and would otherwise need a commit of their own.
 */
bool batch_should_gather(Batch *batch);

/* Commits the server's open batch. Only the pipeline calls this and the two below. */
void batch_commit(Server *server);
/* Makes the fault the answer to each request. */
void batch_fail(Server *server, Batch *batch, const Fault *fault);
/* Sends the replies, and leaves the batch empty. */
void batch_answer(Server *server, Batch *batch);
