/* The conversation between a host and a server: which line goes where, and when the broker is asked. */
#pragma once

#include "client/c/values.h"
#include "client/mcp/line.h"
#include "client/mcp/names.h"
#include "client/mcp/stream.h"

#include <sys/queue.h>

typedef struct Guard {
    ToolNames names;
    Millis wait;
    Writer *to_host;
    Writer *to_server;

    callwarden_client *broker;
    Arena scratch; /* for one line */
    TAILQ_HEAD(, ToolCall) calls;
    TAILQ_HEAD(, Listing) listings;
    size_t questions; /* requests that the broker has yet to answer, not counting waits */
    bool input_ended;
} Guard;

/* Set the first four members first. */
void guard_init(Guard *guard, const callwarden_options *options);
/* Only once the server has ended. */
void guard_deinit(Guard *guard);

void guard_host_line(Guard *guard, Text line);
void guard_server_line(Guard *guard, Text line);
void guard_end_input(Guard *guard);
void guard_end_server(Guard *guard);

/* Whether the host still waits for the answer to a call or a list. */
bool guard_owes_answers(const Guard *guard);
