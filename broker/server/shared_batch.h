/*
 * A batch for a store that other brokers write to, where each read is a round trip and a commit can be stale.
 * Requests are only planned as they arrive. At the end of the pass the state for all of them is loaded at
 * once, they are decided and committed, and all that is done again if another broker got in the way.
 */
#pragma once

#include "broker/methods/service.h"
#include "proto/wire/message.h"

typedef struct Server Server;
typedef struct Connection Connection;
typedef struct Queued Queued;

enum {
    MAX_QUEUED = 256
};

/* A zeroed one is empty. */
typedef struct SharedBatch {
    Queued *requests[MAX_QUEUED];
    size_t count;
    size_t bytes;
    Arena arena; /* only while there are requests */
} SharedBatch;

/* The bytes are one sound request or notification. */
void shared_batch_add(Connection *connection, Text bytes, int64_t received_us);
/* An error that must follow the replies before it. */
void shared_batch_refuse(Connection *connection, uint32_t id, const Fault *fault);
/* If so, commit it before adding more. */
bool shared_batch_is_full(const SharedBatch *batch);
/* Leaves the replies with the server's batch. They are on the disk by then. */
void shared_batch_commit(Server *server);

/* Maintenance has a batch to itself, so that no call is stale because of it. */
void shared_batch_commit_maintenance(Server *server);
