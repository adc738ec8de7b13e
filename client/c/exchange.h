/*
 * Everything that a client knows of its calls, with no socket and no clock: bytes and the time go in, and
 * bytes and callbacks come out. The blocking API and the one for event loops are both this.
 */
#pragma once

#include "client/c/request.h"
#include "proto/scan.h"

typedef TAILQ_HEAD(RequestList, Request) RequestList;

typedef struct Exchange {
    Millis timeout;
    RequestList in_flight;
    RequestList failed; /* not told yet */
    Millis earliest;    /* no deadline comes before it */
    uint32_t last_id;
    char attempt_prefix[TOKEN_SIZE / 2 + 1];
    uint64_t attempts;
    Request *watch;
    callwarden_callback *on_event;
    void *event_context;
    callwarden_callback *on_hold;
    void *hold_context;
    bool in_callback;
    Arena arena;

    /* The connection, if there is one. */
    bool connected;
    bool heard;  /* a whole message has come */
    bool broken; /* it must be closed */
    Buffer output;
    size_t output_sent; /* of the bytes in output */
    uint64_t sent;      /* of all bytes */
    Buffer input;
    Scan scan;
} Exchange;

/* The seed must differ between all exchanges, in any process. */
void exchange_init(Exchange *exchange, Millis timeout, uint64_t seed);
/* Tells nobody. */
void exchange_deinit(Exchange *exchange);

/* To be filled in and submitted. */
Request *exchange_request(Exchange *exchange, const char *method, callwarden_callback *callback,
                          void *context);
void exchange_submit(Exchange *exchange, Request *request, Millis now);
void exchange_cancel(Exchange *exchange, const void *context);
void exchange_fail_all(Exchange *exchange, const char *code, const char *message);

void exchange_connected(Exchange *exchange, Millis now);
void exchange_disconnected(Exchange *exchange, Millis now);
Text exchange_unsent(const Exchange *exchange);
void exchange_sent(Exchange *exchange, size_t size);

/* Fails what is overdue: as UNAVAILABLE with this message, if there is no connection. */
void exchange_expire(Exchange *exchange, Millis now, const char *unreachable);
/* When exchange_expire() or exchange_tell_failures() may next have work, or NEVER. */
Millis exchange_wake_time(const Exchange *exchange);

/* Only these two run callbacks. The first is for when bytes have been added to the input. */
void exchange_receive(Exchange *exchange, Millis now);
void exchange_tell_failures(Exchange *exchange);
