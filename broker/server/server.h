/*
 * One thread, and one loop. A pass reads the sockets that are ready and runs their requests in a batch. That
 * is committed, and only then are the replies sent. The loop never sleeps on a batch, so a lone call never
 * waits.
 */
#pragma once

#include "broker/server/batch.h"
#include "broker/server/listener.h"
#include "broker/server/waits.h"

typedef struct Account Account;

enum {
    INBOX_SIZE = 64 << 10
};

struct Server {
    Service *service;
    struct event_base *base;
    Listener agent, admin;
    LIST_HEAD(, Connection) connections;
    LIST_HEAD(, Connection) closed; /* to be freed once the batch is done with them */
    LIST_HEAD(, Account) accounts;
    LIST_HEAD(, Watch) watches;
    Waits waits;
    Batch batch;

    struct event *end_of_pass;
    struct event *next_pass;
    struct event *news; /* of other brokers; NULL unless the store is shared */
    struct event *maintenance;
    Millis maintenance_at;
    struct event *signals[3];
    bool is_shared; /* other brokers write to the store too */
    bool is_stopping;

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

static inline struct timeval timeval_of(Millis span) {
    return (struct timeval){span / 1000, span % 1000 * 1000};
}
