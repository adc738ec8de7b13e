#include "broker/server/waits.h"

#include "broker/ledger/follow.h"
#include "broker/server/connection.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FOLLOW_STEP = 16384,
    /* libevent's clock is coarse, and a wait must not end before its time. */
    TIMER_SLACK_MS = 10,
    TIMER_BYTES = 160,
};

typedef struct Wait {
    LIST_ENTRY(Wait) of_approval;
    LIST_ENTRY(Wait) of_request;
    LIST_ENTRY(Wait) of_connection;
    Connection *connection;
    uint32_t id;
    WaitTerms terms;
    Status status;
    struct event *timer;
} Wait;

WaitTerms wait_terms(Text approval_id, Millis timeout, int64_t pending_at) {
    WaitTerms terms = {.timeout = timeout, .pending_at = pending_at};
    snprintf(terms.approval_id, sizeof terms.approval_id, "%.*s", TEXT_ARGS(approval_id));
    return terms;
}

/* The ids are the broker's own, and random. */
static struct WaitList *bucket_of(Waits *waits, Text approval_id) {
    size_t hash = 0;
    for (size_t i = 0; i < approval_id.size; i++)
        hash = hash * 31 + (uint8_t)approval_id.data[i];
    return &waits->by_approval[hash % WAIT_BUCKETS];
}

static struct WaitList *bucket_of_request(const Connection *connection, uint32_t id) {
    return &connection->server->waits.by_request[((size_t)connection->fd * 31 + id) % WAIT_BUCKETS];
}

static void wait_free(Wait *wait) {
    LIST_REMOVE(wait, of_request);
    LIST_REMOVE(wait, of_approval);
    LIST_REMOVE(wait, of_connection);
    wait->connection->wait_bytes -= sizeof *wait + TIMER_BYTES;
    wait->connection->server->waits.count--;
    event_free(wait->timer);
    free(wait);
}

static void answer(Wait *wait, Status status) {
    CLEANUP(buffer_deinit) Buffer reply = {0};
    service_pack_end_of_wait(wait->id, status, &reply);
    Connection *connection = wait->connection;
    wait_free(wait);
    connection_send(connection, buffer_text(&reply));
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Wait *wait = context;
    answer(wait, wait->status);
}

void waits_add(Connection *connection, uint32_t id, const WaitTerms *terms) {
    Waits *waits = &connection->server->waits;
    if (connection->fd < 0)
        return;
    if (!waits->count++ || terms->pending_at < waits->cursor)
        waits->cursor = terms->pending_at;
    Wait *wait = memory_new(sizeof *wait);
    *wait = (Wait){.connection = connection, .id = id, .terms = *terms, .status = STATUS_PENDING};
    LIST_INSERT_HEAD(bucket_of(waits, text_of(terms->approval_id)), wait, of_approval);
    LIST_INSERT_HEAD(bucket_of_request(connection, id), wait, of_request);
    LIST_INSERT_HEAD(&connection->waits, wait, of_connection);
    connection->wait_bytes += sizeof *wait + TIMER_BYTES;
    wait->timer = evtimer_new(connection->server->base, on_timer, wait);
    struct timeval timeout = timeval_of(terms->timeout + TIMER_SLACK_MS);
    evtimer_add(wait->timer, &timeout);
}

void waits_cancel(Connection *connection, uint32_t id) {
    Wait *wait;
    LIST_FOREACH (wait, bucket_of_request(connection, id), of_request)
        if (wait->connection == connection && wait->id == id)
            event_active(wait->timer, EV_TIMEOUT, 0);
}

void waits_drop(Connection *connection) {
    for (Wait *wait = LIST_FIRST(&connection->waits), *next; wait; wait = next) {
        next = LIST_NEXT(wait, of_connection);
        wait_free(wait);
    }
}

/* Each answers from its own callback: sending can close a connection, and take waits out of this list. */
static void wake(Text approval_id, Status status, void *waits) {
    Wait *wait;
    LIST_FOREACH (wait, bucket_of(waits, approval_id), of_approval) {
        if (wait->status == STATUS_PENDING && text_is(approval_id, wait->terms.approval_id)) {
            wait->status = status;
            event_active(wait->timer, EV_TIMEOUT, 0);
        }
    }
}

bool waits_follow(Waits *waits, Ledger *ledger, int64_t head) {
    if (!waits->count || waits->cursor >= head)
        return false;
    int64_t through = head - waits->cursor > FOLLOW_STEP ? waits->cursor + FOLLOW_STEP : head;
    if (!ledger_visit_approvals(ledger, waits->cursor, through, wake, waits))
        return false;
    waits->cursor = through;
    return through < head;
}
