/* What one line of MCP over stdio means. No I/O and no state. Results point into the line and the arena. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/value.h"

typedef enum HostLineKind {
    HOST_LINE_OTHER,   /* goes to the server unchecked */
    HOST_LINE_CALL,    /* tools/call: goes to the server only after an allow */
    HOST_LINE_LIST,    /* tools/list */
    HOST_LINE_CANCEL,  /* notifications/cancelled */
    HOST_LINE_REFUSED, /* goes nowhere */
} HostLineKind;

typedef struct HostLine {
    HostLineKind kind;
    Text id; /* of a request, or of the one to cancel: JSON text that is the same for equal ids */

    /* Calls only. */
    Text tool;
    const Value *arguments; /* canonical; an empty map if there are none */
    Text request_state;
    bool continues; /* it says that it answers an input_required */
    bool wants_task;
} HostLine;

/*
 * Reads a line from the host, given without its line feed. Adds to to_server what the server may be sent
 * for it, and to to_host the answer to a refused line; each is one whole line or nothing. For a refused
 * line, the server gets at most an error in place of a response that it is waiting for.
 */
HostLine host_line_read(Text line, Arena *arena, Buffer *to_server, Buffer *to_host);

typedef enum ServerLineKind {
    SERVER_LINE_OTHER, /* no response */
    SERVER_LINE_RESULT,
    SERVER_LINE_FAILURE,
    SERVER_LINE_INPUT_REQUIRED,
} ServerLineKind;

typedef struct ServerLine {
    ServerLineKind kind;
    Text id;            /* as in HostLine */
    Text result;        /* JSON text */
    Text error;         /* failures: short, and fit for the audit trail */
    Text request_state; /* input_required */
} ServerLine;

ServerLine server_line_read(Text line, Arena *arena);

/* The id that this value stands for, or an absent text if it can be none. */
Text line_id(const Value *id, Arena *arena);
