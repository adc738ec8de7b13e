/*
 * One connection to PostgreSQL, in pipeline mode: statements are queued, and cost a round trip only when an
 * answer is needed. No wait is without a deadline. Any failure but a stale batch closes the connection, which
 * rolls back what it was doing, and the next transaction opens another.
 */
#pragma once

#include "broker/store/inspect.h"
#include "broker/store/postgres/prefetched.h"
#include "broker/store/postgres/staged.h"

enum {
    /* A batch takes milliseconds. A broker that has held a lock for this long is stuck. */
    LOCK_PATIENCE_MS = 2000,
    ANSWER_PATIENCE_MS = 4000,
    /* For opening a store and reading it whole, where no worker is waiting. */
    LONG_PATIENCE_MS = 60000,
};

typedef struct Answer {
    PGresult *result;
    int next_row;
    bool is_borrowed; /* from a Prefetch */
} Answer;

/* What to do with the result of one thing that was sent. Either member may be NULL. */
typedef struct Expected {
    PGresult **result;
    bool *is_prepared; /* to be cleared, if a failure before it made the server skip a preparation */
} Expected;

/* What the tries of one batch have lost to other brokers. */
typedef struct Retry {
    int losses;
    Buffer keys; /* of turns, with commas between */
    bool has_timed_out;
} Retry;

enum {
    MOST_ROWS = 16,
    MOST_PARAMS = MOST_ROWS * MAX_COLUMNS,
};

/* The end of the queue, which libpq has not been given yet. */
typedef struct Held {
    Statement statement;
    PGresult **result;
    int rows;
    int count;
    Oid types[MOST_PARAMS];
    int sizes[MOST_PARAMS];
    Buffer bytes;
} Held;

typedef struct Postgres {
    Store store;
    char *url;
    StoreAccess access;
    int64_t format;
    PGconn *connection;
    int news_fd; /* an epoll set that holds the connection of the moment */
    Millis patience;
    Millis replan_at;
    Millis retry_at;
    Fault unreachable; /* why, until retry_at */
    char sqlstate[6];  /* of the last failure, if the server gave one */
    Buffer detail;     /* the same */
    bool in_transaction;
    size_t queued_bytes;
    Buffer expected; /* an Expected for each thing in the queue */
    Held held;
    bool prepared[MAX_STATEMENTS][MOST_ROWS];
    Answer answers[MAX_STATEMENTS];

    /* The open transaction, if it is a broker's batch. */
    bool is_batch;
    int64_t base;     /* the last event when it began */
    bool has_written; /* anything but what is staged */
    Staged staged;
    Prefetched prefetched;
    bool has_unfetched;

    int64_t own_from; /* from here to the head, the events are those of its last batch */
    Buffer changed_requests;
    Retry retry;
    int64_t flushed_through; /* the last event known to be on the disk, or NO_NUMBER */
} Postgres;

extern const Driver POSTGRES_DRIVER;

/* True if there is a connection. A new one is made only between transactions. */
bool postgres_connect(Postgres *postgres);
void postgres_disconnect(Postgres *postgres);
void postgres_start_transaction(Postgres *postgres, const char *sql);
/* Notifications carry nothing, and would only pile up. */
void postgres_drop_notifications(Postgres *postgres);
/* Takes what one of libpq's sending functions returned. */
bool postgres_sent(Postgres *postgres, int sent);

/* Runs all that is queued, and returns the result of the last of it; NULL if the store has failed. */
PGresult *postgres_finish_queue(Postgres *postgres);
/* Any number of statements, with nothing queued before them. */
void postgres_run_script(Postgres *postgres, const char *script);

/* Queues it, and its preparation if this connection has not seen it. */
void postgres_queue(Postgres *postgres, Statement statement, Cells params);
/* The same for a query whose result is to be put there, once the queue has run. */
void postgres_ask(Postgres *postgres, Statement statement, Cells params, PGresult **result);
void postgres_send_held(Postgres *postgres);
void postgres_drop_held(Postgres *postgres);

void postgres_inspect(Store *store, const Inspection *inspection);
