/*
 * One loop. A pass reads the sockets that are ready and decides their requests in a batch. The batch is
 * committed, then flushed, and only then answered. While the disk is busy with one flush, the loop decides
 * the next batch. It never sleeps in the hope of a larger batch, so a lone call never waits.
 */
#pragma once

#include "broker/server/deferred.h"
#include "broker/server/listener.h"
#include "broker/server/pipeline.h"
#include "broker/server/shared_batch.h"
#include "broker/server/waits.h"
#include "broker/server/watches.h"

typedef struct Account Account;

enum {
    INBOX_SIZE = 64 << 10
};

struct Server {
    Service *service;
    struct event_base *base;
    Listener agent, audit, admin;
    LIST_HEAD(, Connection) connections;
    LIST_HEAD(, Connection) closed; /* to be freed once the batches are done with them */
    LIST_HEAD(, Account) accounts;
    Watches watches;
    Waits waits;
    Deferrals deferrals;
    Batch *batch;       /* the open one */
    SharedBatch shared; /* requests that have yet to enter it */
    Pipeline pipeline;
    Millis complained_at;

    struct event *end_of_pass;
    struct event *next_pass;
    struct event *news; /* of a flush that has ended, or of other brokers */
    struct event *maintenance;
    Millis maintenance_at;
    struct event *signals[3];
    bool is_shared; /* other brokers write to the store too */
    bool is_stopping;
    struct event *linger;

    /* Where a connection with no input left over is read, so that an idle one holds no buffer. */
    char inbox[INBOX_SIZE];
};

/* NULL if the system refuses an event loop. */
Server *server_new(Service *service);
void server_free(Server *server);

/* Serves until SIGTERM or SIGINT. */
void server_run(Server *server);

/* Asks for the batch to be committed, and the log followed, when this pass has read all that is ready. */
void server_end_pass_soon(Server *server);

/* Call these around a connection's turn. They commit a batch that has grown too old or too large. */
void server_begin_turn(Server *server, int64_t now_us);
void server_end_turn(Server *server);

/* Logs it, but not more often than every few seconds. */
void server_report_failure(Server *server, const Fault *fault);

static inline struct timeval timeval_of(Millis span) {
    return (struct timeval){span / 1000, span % 1000 * 1000};
}
