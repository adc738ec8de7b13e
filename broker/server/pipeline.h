/*
 * The batches that are committed and not yet flushed, oldest first. A batch is answered when it and all
 * before it are on the disk. That holds for one that only read, too, since it may have seen the others' work.
 */
#pragma once

#include "broker/server/batch.h"

typedef struct Pipeline {
    STAILQ_HEAD(, Batch) batches;
    size_t bytes;
    int64_t flushed_head; /* the last event that waiters and watchers may hear of */
    int64_t last_wait_us; /* from a commit to its answer */
    Batch *spare;
} Pipeline;

void pipeline_init(Pipeline *pipeline, int64_t head);
void pipeline_deinit(Pipeline *pipeline);

bool pipeline_is_empty(const Pipeline *pipeline);
bool pipeline_has_open_batch(const Server *server);

/* Commits the open batch, and adds it. Nothing is sent. */
void pipeline_commit(Server *server);
/* Starts the next flush, and answers the batches whose flush has ended. */
void pipeline_advance(Server *server);
/* Commits, flushes in place, and answers all. */
void pipeline_drain(Server *server);
