/*
 * The state of a client's calls, with no socket and no clock: bytes and the time go in, and bytes and
 * callbacks come out. Both the blocking API and the one for event loops are built on this.
 */
#pragma once

#include "client/c/request.h"
#include "proto/wire/scan.h"

typedef TAILQ_HEAD(RequestList, Request) RequestList;

typedef struct Pipeline {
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
} Pipeline;

/* The seed must differ between all pipelines, in any process. */
void pipeline_init(Pipeline *pipeline, Millis timeout, uint64_t seed);
/* Runs no callback. */
void pipeline_deinit(Pipeline *pipeline);

/* To be filled in and submitted. */
Request *pipeline_request(Pipeline *pipeline, const char *method, callwarden_callback *callback,
                          void *context);
void pipeline_submit(Pipeline *pipeline, Request *request, Millis now);
void pipeline_cancel(Pipeline *pipeline, const void *context);
void pipeline_fail_all(Pipeline *pipeline, const char *code, const char *message);

void pipeline_connected(Pipeline *pipeline, Millis now);
void pipeline_disconnected(Pipeline *pipeline, Millis now);
Text pipeline_unsent(const Pipeline *pipeline);
void pipeline_sent(Pipeline *pipeline, size_t size);

/* Fails what is overdue: as UNAVAILABLE with this message, if there is no connection. */
void pipeline_expire(Pipeline *pipeline, Millis now, const char *unreachable);
/* When pipeline_expire() or pipeline_tell_failures() may next have work, or NEVER. */
Millis pipeline_wake_time(const Pipeline *pipeline);

/* Only these two run callbacks. The first is for when bytes have been added to the input. */
void pipeline_receive(Pipeline *pipeline, Millis now);
void pipeline_tell_failures(Pipeline *pipeline);
