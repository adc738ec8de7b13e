/* The protocols that the load generator speaks. */
#pragma once

#include "tests/bench/load/workload.h"

typedef enum ReplyKind {
    REPLY_INCOMPLETE,
    REPLY_ALLOW,
    REPLY_FINISHED, /* acknowledges a finish */
    REPLY_WRONG,
} ReplyKind;

typedef struct Reply {
    ReplyKind kind;
    size_t size;
    int64_t event_number; /* how callwarden names the allowed call */
    Text event_name;      /* how Redis does */
} Reply;

typedef struct Target {
    const char *name;
    /* Encodes the call, after any set-up on this blocking connection. */
    void (*prepare)(int fd, Buffer *call);
    /* Reads the reply that the input starts with. */
    Reply (*read_reply)(Text input);
    /* Reports the outcome of an allowed call. NULL for a server that stores nothing. */
    void (*write_finish)(Buffer *out, const Reply *allow, const RequestId *request);
} Target;

extern const Target callwarden_target;
extern const Target echo_target;
extern const Target redis_target;
extern const Target opa_target;
