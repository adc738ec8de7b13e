/*
 * Checks that wait for a limit to be recounted. Each is put aside undecided, and run again when a recount has
 * ended. Other requests go on meanwhile, on the same connection too.
 */
#pragma once

#include "proto/wire/message.h"

#include <sys/queue.h>

typedef struct Server Server;
typedef struct Connection Connection;

typedef struct Deferrals {
    STAILQ_HEAD(, Deferred) queue; /* oldest first */
    size_t count;
    size_t bytes;
    int64_t overdue_us;       /* at the last look, those received before this had waited long enough */
    size_t to_run;            /* from the front */
    size_t incomplete_limits; /* at the last look */
} Deferrals;

/* False once the request has waited for almost as long as clients do, or too many are waiting. */
bool deferrals_have_room(const Server *server, int64_t received_us);
void deferrals_add(Connection *connection, const Message *message, int64_t received_us);
/* After maintenance: runs some of those whose turn has come, and asks for more maintenance if others are
 * left. */
void deferrals_run(Server *server);
/* When the server stops: has each of them answered now. */
void deferrals_end(Server *server);
