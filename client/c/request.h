/* One call in flight: what to send, now or again on a new connection, and whom to tell. */
#pragma once

#include "client/c/files.h"
#include "client/c/result.h"
#include "proto/wire/pack.h"

#include <sys/queue.h>

#define NEVER INT64_MAX

enum {
    TOKEN_SIZE = 32
};

typedef enum RequestKind {
    REQUEST_CHANGE, /* must not be sent twice */
    REQUEST_READ,
    REQUEST_OBSERVE,
    REQUEST_FINISH,
    REQUEST_GRANT,
    REQUEST_CHECK,
    REQUEST_HELD_CHECK, /* a check that is waiting for a person: on the wire, a wait */
    REQUEST_WAIT,
    REQUEST_WATCH,
    /* A watch that has been answered, and is kept so that it can be sent again after a reconnect. */
    REQUEST_STANDING_WATCH,
} RequestKind;

typedef struct Request {
    TAILQ_ENTRY(Request) link;
    uint32_t id;
    RequestKind kind;
    callwarden_callback *callback;
    void *context;
    Millis deadline;
    uint64_t end; /* of its bytes in the connection's stream */
    bool failed;
    Buffer answer; /* packed: the failure, or the refusal that a held check falls back on */

    Buffer message; /* all but the params below, which change from one sending to the next */
    Group params;
    char attempt[TOKEN_SIZE];
    bool own_attempt; /* the caller gave one among the params */
    bool own_files;   /* likewise */
    FileFacts files;
    Bounds room; /* what the message has left for those */
    bool resend;
    char *approval_id;
    Millis wait;       /* as asked for */
    Millis wait_until; /* once it is submitted */
    int64_t after;     /* negative until a watch knows its place */
} Request;

/* Its params are open for members. */
Request *request_new(uint32_t id, const char *method, callwarden_callback *callback, void *context);
void request_free(Request *request);

/* The first failure is the one that is kept. */
void request_fail(Request *request, const char *code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Fails the request unless these bytes are one value within the protocol's limits. */
bool request_accepts(Request *request, const char *name, Text packed);
void request_add_params(Request *request, const Value *map);
/* Closes the params, and fails a request that the broker would hang up on. */
void request_seal(Request *request);
void request_encode(const Request *request, Buffer *out, Millis now);
