#include "client/c/connection.h"

#include "client/c/ids.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    READS_A_TURN = 16,
    FIRST_RETRY_MS = 5,
    LONGEST_RETRY_MS = 250,
    PROBLEM_SIZE = 1024
};

void connection_init(Connection *connection, const char *path, Millis timeout) {
    *connection = (Connection){.path = path, .socket = -1};
    uint64_t seed;
    random_fill(&seed, sizeof seed);
    poller_init(&connection->poller);
    pipeline_init(&connection->pipeline, timeout, seed);
}

void connection_deinit(Connection *connection) {
    if (connection->socket >= 0)
        close(connection->socket);
    poller_deinit(&connection->poller);
    pipeline_deinit(&connection->pipeline);
}

static const char *advice(int error) {
    switch (error) {
    case ENOENT:
    case ECONNREFUSED:
        return "; is 'callwarden serve' running?";
    case EACCES:
        return "; this user must own the socket or be in its group";
    case ENAMETOOLONG:
        return "; a socket's path can be 107 bytes at most";
    default:
        return "";
    }
}

static const char *describe_problem(const Connection *connection, char room[static PROBLEM_SIZE]) {
    snprintf(room, PROBLEM_SIZE, "cannot reach the broker at %.800s: %s%s", connection->path,
             strerror(connection->error), advice(connection->error));
    return room;
}

/* The socket, or -1 with errno. */
static int socket_open(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!memccpy(address.sun_path, path, '\0', sizeof address.sun_path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (opened < 0 || connect(opened, (struct sockaddr *)&address, sizeof address) == 0)
        return opened;
    close(opened);
    return -1;
}

static void back_off(Connection *connection, Millis now) {
    connection->retry_at = now + connection->retry_delay;
    Millis longer = connection->retry_delay ? connection->retry_delay * 2 : FIRST_RETRY_MS;
    connection->retry_delay = longer < LONGEST_RETRY_MS ? longer : LONGEST_RETRY_MS;
}

static void try_connecting(Connection *connection, Millis now) {
    char problem[PROBLEM_SIZE];
    if ((connection->socket = socket_open(connection->path)) >= 0) {
        connection->was_reached = true;
        pipeline_connected(&connection->pipeline, now);
        return;
    }
    connection->error = errno;
    /* EAGAIN is a broker whose queue of new connections is full. */
    if (connection->was_reached || connection->error == EAGAIN)
        back_off(connection, now);
    else
        pipeline_fail_all(&connection->pipeline, "UNAVAILABLE", describe_problem(connection, problem));
}

static void hang_up(Connection *connection, Millis now) {
    poller_watch(&connection->poller, -1, false);
    close(connection->socket);
    connection->socket = -1;
    connection->cannot_write = false;
    connection->error = ECONNRESET;
    if (connection->pipeline.heard)
        connection->retry_delay = 0;
    back_off(connection, now);
    pipeline_disconnected(&connection->pipeline, now);
}

static bool is_writing(const Connection *connection) {
    return !connection->cannot_write && pipeline_unsent(&connection->pipeline).size;
}

static void write_output(Connection *connection) {
    Text unsent = pipeline_unsent(&connection->pipeline);
    if (!is_writing(connection))
        return;
    ssize_t size = send(connection->socket, unsent.data, unsent.size, MSG_NOSIGNAL);
    if (size >= 0) {
        pipeline_sent(&connection->pipeline, (size_t)size);
    } else if (errno != EAGAIN && errno != EINTR) {
        /* Reading finds the end, after the replies that are still owed. */
        connection->cannot_write = true;
        shutdown(connection->socket, SHUT_WR);
    }
}

static void read_input(Connection *connection, Millis now) {
    Pipeline *pipeline = &connection->pipeline;
    ssize_t size = READ_BYTES;
    for (int reads = 0; size == READ_BYTES && reads < READS_A_TURN && !pipeline->broken; reads++) {
        size = recv(connection->socket, buffer_reserve(&pipeline->input, READ_BYTES), READ_BYTES, 0);
        if (size > 0) {
            pipeline->input.size += (size_t)size;
            pipeline_receive(pipeline, now);
        } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
            pipeline->broken = true;
        }
    }
}

static bool needs_socket(const Connection *connection) {
    return connection->socket < 0 && !TAILQ_EMPTY(&connection->pipeline.in_flight);
}

static Millis wake_time(const Connection *connection) {
    Millis time = pipeline_wake_time(&connection->pipeline);
    return needs_socket(connection) && connection->retry_at < time ? connection->retry_at : time;
}

static void advance(Connection *connection, Millis now) {
    if (needs_socket(connection) && now >= connection->retry_at)
        try_connecting(connection, now);
    write_output(connection);
    poller_watch(&connection->poller, connection->socket, is_writing(connection));
    poller_wake_by(&connection->poller, wake_time(connection), now);
}

void connection_submit(Connection *connection, Request *request) {
    Millis now = clock_millis(CLOCK_MONOTONIC);
    pipeline_submit(&connection->pipeline, request, now);
    /* Requests that callbacks start are sent together, once all the callbacks have run. */
    if (!connection->pipeline.in_callback)
        advance(connection, now);
}

void connection_cancel(Connection *connection, const void *context) {
    pipeline_cancel(&connection->pipeline, context);
    if (!connection->pipeline.in_callback)
        advance(connection, clock_millis(CLOCK_MONOTONIC));
}

void connection_process(Connection *connection) {
    Pipeline *pipeline = &connection->pipeline;
    Millis now = clock_millis(CLOCK_MONOTONIC);
    char problem[PROBLEM_SIZE];
    if (connection->socket >= 0)
        read_input(connection, now);
    pipeline_expire(pipeline, now, connection->socket < 0 ? describe_problem(connection, problem) : NULL);
    if (pipeline->broken)
        hang_up(connection, now);
    pipeline_tell_failures(pipeline);
    advance(connection, now);
}

void connection_wait(const Connection *connection) {
    Millis left = wake_time(connection) - clock_millis(CLOCK_MONOTONIC);
    struct pollfd socket = {connection->socket, is_writing(connection) ? POLLIN | POLLOUT : POLLIN};
    if (left > 0)
        poll(&socket, 1, left < INT_MAX ? (int)left : INT_MAX);
}

int connection_fd(Connection *connection) {
    if (poller_open(&connection->poller) && !connection->pipeline.in_callback)
        advance(connection, clock_millis(CLOCK_MONOTONIC));
    return connection->poller.set;
}
