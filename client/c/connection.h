/* Carries a Pipeline over a Unix socket, and connects again when that is lost. */
#pragma once

#include "client/c/pipeline.h"
#include "client/c/poller.h"

typedef struct Connection {
    const char *path;
    int socket;
    bool was_reached;  /* if so, calls wait for the broker to come back; if not, they fail at once */
    bool cannot_write; /* the broker is stopping, but still answers what it has been sent */
    int error;         /* of the last try to connect */
    Millis retry_at;
    Millis retry_delay;
    Poller poller;
    Pipeline pipeline;
} Connection;

/* The path is borrowed. */
void connection_init(Connection *connection, const char *path, Millis timeout);
/* Runs no callback, and leaves alone whatever is shared with the other side of a fork. */
void connection_deinit(Connection *connection);

/* Sends what it can, and runs no callback. */
void connection_submit(Connection *connection, Request *request);
/* Likewise. */
void connection_cancel(Connection *connection, const void *context);
/* Reads, runs callbacks and writes, without blocking. */
void connection_process(Connection *connection);
/* Blocks until connection_process() may have work. */
void connection_wait(const Connection *connection);
/* As callwarden_fd(). */
int connection_fd(Connection *connection);
