/*
 * Requests that wait for an approval. They are woken by reading the log, so it does not matter which broker
 * took the decision.
 */
#pragma once

#include "broker/ledger/ledger.h"

#include <sys/queue.h>

typedef struct Connection Connection;

enum {
    WAIT_BUCKETS = 1024
};

typedef struct Waits {
    LIST_HEAD(WaitList, Wait) by_approval[WAIT_BUCKETS];
    struct WaitList by_request[WAIT_BUCKETS]; /* by connection and message id */
    size_t count;
    int64_t cursor; /* the last event that has been looked at */
} Waits;

typedef struct WaitTerms {
    char approval_id[40];
    Millis timeout;
    int64_t pending_at; /* an event after which it was still pending */
} WaitTerms;

WaitTerms wait_terms(Text approval_id, Millis timeout, int64_t pending_at);

void waits_add(Connection *connection, uint32_t id, const WaitTerms *terms);
/* Answers the one that was asked for under that id, if it is still waiting. */
void waits_cancel(Connection *connection, uint32_t id);
/* Forgets those of a connection, with no reply. */
void waits_drop(Connection *connection);
/* Answers those that the next stretch of the log ends. Returns whether it is still short of the head. */
bool waits_follow(Waits *waits, Ledger *ledger, int64_t head);
