#include "broker/server/connection.h"

#include "broker/server/quota.h"
#include "broker/server/watches.h"
#include "proto/base/system.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CONGESTED_BYTES = 2 << 20,
    LARGE_READ = 256 << 10,
    /* A connection's share of one pass. */
    TURN_MESSAGES = 256,
    TURN_MICROS = 4000,
};

static size_t unsent(const Connection *connection) {
    return connection->output.size - connection->sent;
}

/* Whether the peer is so far behind with its reading that it should be given no more. */
static bool connection_is_congested(const Connection *connection) {
    return unsent(connection) + connection->held_bytes > CONGESTED_BYTES;
}

/* Asking takes a system call. A broker with a store of its own sees every resend, so it asks only after one.
 */
bool connection_is_abandoned(Connection *connection) {
    const Server *server = connection->server;
    if (!connection->is_abandoned &&
        (server->is_shared || connection->resends_seen != server->service->resends))
        connection->is_abandoned = connection->fd < 0 || system_peer_has_hung_up(connection->fd);
    connection->resends_seen = server->service->resends;
    return connection->is_abandoned;
}

size_t connection_holding(const Connection *connection) {
    return connection->input.size + connection->output.size + connection->wait_bytes;
}

/* After anything has changed: what to wait for next. It may close this connection, or another of its user's.
 */
static void update(Connection *connection) {
    if (connection->fd < 0)
        return;
    if (connection->is_ending && !connection->held_replies && !unsent(connection)) {
        connection_close(connection);
        return;
    }
    bool takes_more = !connection->is_ending && !connection_is_congested(connection);
    bool should_read = takes_more && !connection->has_unread_input;
    if (should_read && !connection->is_reading)
        event_add(connection->readable, NULL);
    if (!should_read && connection->is_reading)
        event_del(connection->readable);
    connection->is_reading = should_read;
    if (takes_more && connection->has_unread_input)
        evtimer_add(connection->next_turn, &(struct timeval){0});
    if (unsent(connection))
        event_add(connection->writable, NULL);
    quota_update(connection);
}

/* Returns how much need not be sent again. */
static size_t send_some(Connection *connection, Text bytes) {
    ssize_t sent = connection->is_deaf ? 0 : send(connection->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS && errno != ENOMEM)
        connection->is_deaf = true;
    return connection->is_deaf ? bytes.size : sent < 0 ? 0 : (size_t)sent;
}

void connection_send(Connection *connection, Text bytes) {
    if (connection->fd >= 0 && bytes.size) {
        size_t sent = unsent(connection) ? 0 : send_some(connection, bytes);
        buffer_add(&connection->output, bytes.data + sent, bytes.size - sent);
    }
    update(connection);
}

static void on_writable(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Connection *connection = context;
    connection->sent +=
        send_some(connection, (Text){connection->output.data + connection->sent, unsent(connection)});
    if (connection->sent >= unsent(connection)) {
        buffer_consume(&connection->output, connection->sent);
        connection->sent = 0;
    }
    if (!connection->output.size)
        buffer_deinit(&connection->output);
    if (connection->watch && !connection->output.size) {
        watch_unblock(connection->watch);
        server_end_pass_soon(connection->server);
    }
    update(connection);
}

static void refuse_stream(Connection *connection, Text bytes, FaultCode code, const char *problem) {
    Fault fault;
    fault_set(&fault, code, "%s", problem);
    (connection->server->is_shared ? shared_batch_refuse : batch_refuse)(connection, message_peek_id(bytes),
                                                                         &fault);
    connection->is_ending = true;
}

bool connection_run(Connection *connection, Text bytes, int64_t received_us) {
    Arena *arena = &connection->server->service->ledger->arena;
    Message message;
    bool is_sound = message_decode(bytes, arena, &message) && message.kind != MESSAGE_REPLY;
    if (is_sound && connection->server->is_shared)
        shared_batch_add(connection, bytes, received_us);
    else if (is_sound)
        batch_run(connection, &message, received_us);
    arena_clear(arena);
    return is_sound;
}

/* Runs the message at the front of the bytes. Returns its size, or 0 if there is no whole and sound one. */
static size_t take_message(Connection *connection, Text bytes, int64_t received_us) {
    static const char NOT_RPC[] = "this is not a MessagePack-RPC request: [0, id, method, [params]]";
    ScanResult result =
        message_can_start(bytes) ? scan_message(&connection->scan, bytes, REQUEST_BOUNDS) : SCAN_MALFORMED;
    if (result == SCAN_MALFORMED)
        refuse_stream(connection, bytes, FAULT_INVALID_PARAMS, NOT_RPC);
    else if (result != SCAN_COMPLETE && result != SCAN_INCOMPLETE)
        refuse_stream(connection, bytes, FAULT_TOO_LARGE, scan_problem(result));
    if (result != SCAN_COMPLETE)
        return 0;

    bytes.size = connection->scan.size;
    connection->scan = (Scan){0};
    if (!connection_run(connection, bytes, received_us))
        refuse_stream(connection, bytes, FAULT_INVALID_PARAMS, NOT_RPC);
    return connection->is_ending ? 0 : bytes.size;
}

static bool turn_is_over(const Connection *connection, size_t messages, int64_t started_us) {
    return connection_is_congested(connection) || messages == TURN_MESSAGES ||
           shared_batch_is_full(&connection->server->shared) ||
           (messages && clock_micros(CLOCK_MONOTONIC) - started_us > TURN_MICROS);
}

/* Returns how many of the bytes it has used. */
static size_t take_messages(Connection *connection, Text bytes) {
    int64_t started_us = clock_micros(CLOCK_MONOTONIC);
    server_begin_turn(connection->server, started_us);
    size_t used = 0, size = 1;
    connection->has_unread_input = false;
    for (size_t messages = 0; size && used < bytes.size; messages++, used += size) {
        connection->has_unread_input = turn_is_over(connection, messages, started_us);
        size = connection->has_unread_input
                   ? 0
                   : take_message(connection, (Text){bytes.data + used, bytes.size - used}, started_us);
    }
    return used;
}

/* The fresh bytes are in the server's inbox; there are none if the connection has input of its own. */
static void take_turn(Connection *connection, Text fresh) {
    Server *server = connection->server;
    if (fresh.size) {
        size_t used = take_messages(connection, fresh);
        buffer_add(&connection->input, fresh.data + used, fresh.size - used);
    } else {
        buffer_consume(&connection->input, take_messages(connection, buffer_text(&connection->input)));
    }
    if (!connection->input.size || connection->is_ending)
        buffer_deinit(&connection->input);
    else if (connection->input.capacity > 2 * (connection->input.size + LARGE_READ))
        buffer_shrink(&connection->input);
    update(connection);
    server_end_turn(server);
}

static void on_next_turn(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Connection *connection = context;
    if (!connection->is_ending)
        take_turn(connection, NO_TEXT);
}

static void on_readable(evutil_socket_t fd, short what, void *context) {
    (void)what;
    Connection *connection = context;
    Buffer *input = &connection->input;
    bool is_large = input->size >= INBOX_SIZE;
    char *room = is_large ? buffer_reserve(input, LARGE_READ) : connection->server->inbox;
    ssize_t size = recv(fd, room, is_large ? LARGE_READ : INBOX_SIZE, 0);
    if (size <= 0) {
        if (size == 0 || (errno != EAGAIN && errno != EINTR))
            connection_end(connection);
        return;
    }
    bool is_fresh = !input->size;
    if (is_large)
        input->size += (size_t)size;
    else if (!is_fresh)
        buffer_add(input, room, (size_t)size);
    take_turn(connection, is_fresh ? (Text){room, (size_t)size} : NO_TEXT);
}

void connection_open(Server *server, int fd, Caller caller, Role role) {
    Connection *connection = memory_new(sizeof *connection);
    *connection = (Connection){.server = server, .fd = fd, .caller = caller, .role = role};
    connection->readable = event_new(server->base, fd, EV_READ | EV_PERSIST, on_readable, connection);
    connection->writable = event_new(server->base, fd, EV_WRITE, on_writable, connection);
    connection->next_turn = evtimer_new(server->base, on_next_turn, connection);
    LIST_INSERT_HEAD(&server->connections, connection, link);
    server->service->meters.connections++;
    quota_join(connection);
    update(connection);
}

void connection_stop(Connection *connection) {
    shutdown(connection->fd, SHUT_RD);
}

void connection_stop_waiting(Connection *connection) {
    if (!unsent(connection))
        return;
    connection->is_deaf = true;
    event_active(connection->writable, EV_WRITE, 0);
}

void connection_end(Connection *connection) {
    connection->is_ending = true;
    update(connection);
}

void connection_close(Connection *connection) {
    Server *server = connection->server;
    event_free(connection->readable);
    event_free(connection->writable);
    event_free(connection->next_turn);
    close(connection->fd);
    connection->fd = -1;
    buffer_deinit(&connection->input);
    buffer_deinit(&connection->output);
    connection->sent = 0;
    waits_drop(connection);
    quota_leave(connection);
    LIST_REMOVE(connection, link);
    LIST_INSERT_HEAD(&server->closed, connection, link);
    server->service->meters.connections--;
    server_end_pass_soon(server);
}

void connection_free(Connection *connection) {
    watch_free(connection->watch);
    LIST_REMOVE(connection, link);
    free(connection);
}
