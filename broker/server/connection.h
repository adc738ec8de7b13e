/* One peer: its bytes in and out. Plain events and own buffers take three system calls a request, not seven.
 */
#pragma once

#include "broker/server/server.h"
#include "proto/wire/scan.h"

struct Connection {
    Server *server;
    LIST_ENTRY(Connection) link;
    int fd; /* -1 once it is closed */
    Caller caller;
    Role role;
    struct event *readable, *writable, *next_turn;

    Buffer input;          /* what is left over from earlier reads */
    Scan scan;             /* of the message at its front */
    bool has_unread_input; /* its share of the pass ran out before its input did */
    bool is_reading;
    bool is_ending; /* nothing more is read, and it closes when its replies have gone */
    bool is_deaf;   /* the peer takes no replies, but what it has sent still counts */

    bool is_abandoned;     /* see connection_is_abandoned() */
    uint64_t resends_seen; /* the service's count when that was last asked */

    size_t held_replies; /* in batches */
    size_t held_bytes;
    Buffer output;
    size_t sent; /* of the output */

    LIST_HEAD(, Wait) waits;
    size_t wait_bytes;
    Watch *watch;
    Account *account;
    size_t charged;
};

void connection_open(Server *server, int fd, Caller caller, Role role);
/* From now on the peer's writes fail. What it has written is still run and answered, and then it ends. */
void connection_stop(Connection *connection);
/* If the peer is behind with its reading, it gets no more replies. What it has written is still run. */
void connection_stop_waiting(Connection *connection);
/* Reads no more, and closes once the replies have gone. */
void connection_end(Connection *connection);
/* At once. It stays valid until its batches are answered, and takes no notice of what is sent to it. */
void connection_close(Connection *connection);
void connection_free(Connection *connection);

/* Puts one whole message of its own into the open batch. False if it is no request or notification. */
bool connection_run(Connection *connection, Text bytes, int64_t received_us);
void connection_send(Connection *connection, Text bytes);
/* Whether the peer has hung up, and so may have sent its unread checks again by another way. */
bool connection_is_abandoned(Connection *connection);
/* The memory that the peer pins. */
size_t connection_holding(const Connection *connection);
