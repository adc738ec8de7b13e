#include "tests/bench/wire.h"

#include "proto/wire/json.h"
#include "proto/wire/message.h"
#include "proto/wire/scan.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define START_DEADLINE_NANOS INT64_C(30000000000)

enum {
    RECEIVE_BYTES = 16 << 10
};

static int socket_for(const char *path, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (snprintf(address->sun_path, sizeof(address->sun_path), "%s", path) >= (int)sizeof(address->sun_path))
        errx(1, "%s is too long for a socket", path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0)
        err(1, "socket");
    return fd;
}

int wire_listen(const char *path) {
    struct sockaddr_un address;
    int fd = socket_for(path, &address);
    if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        err(1, "cannot listen on %s", path);
    return fd;
}

int wire_connect(const char *path) {
    struct sockaddr_un address;
    int fd = socket_for(path, &address);
    int64_t deadline = clock_nanos() + START_DEADLINE_NANOS;
    while (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        if ((errno != ENOENT && errno != ECONNREFUSED) || clock_nanos() > deadline)
            err(1, "cannot connect to %s", path);
        usleep(200);
    }
    return fd;
}

void wire_send(int fd, Text bytes) {
    if (send(fd, bytes.data, bytes.size, MSG_NOSIGNAL) != (ssize_t)bytes.size)
        err(1, "send");
}

bool wire_receive(int fd, Buffer *input) {
    ssize_t received = recv(fd, buffer_reserve(input, RECEIVE_BYTES), RECEIVE_BYTES, 0);
    if (received > 0)
        input->size += (size_t)received;
    return received > 0;
}

static Arena *fresh_arena(void) {
    static Arena arena;
    static bool exists;
    if (exists)
        arena_clear(&arena);
    else
        arena_init(&arena);
    exists = true;
    return &arena;
}

Message wire_reply(int fd) {
    static Buffer input;
    Scan scan = {0};
    for (input.size = 0; scan_message(&scan, buffer_text(&input), REPLY_BOUNDS) == SCAN_INCOMPLETE;)
        if (!wire_receive(fd, &input))
            errx(1, "the broker closed the connection");
    Message reply = {0};
    if (!message_decode(buffer_text(&input), fresh_arena(), &reply))
        errx(1, "that is no reply");
    return reply;
}

const Value *wire_ask(int fd, const char *method, const char *format, ...) {
    char json[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(json, sizeof json, format, values);
    va_end(values);
    Value params;
    Fault fault;
    if (!value_from_json(text_of(json), fresh_arena(), &params, &fault))
        errx(1, "%s", fault.message);
    CLEANUP(buffer_deinit) Buffer request = {0};
    message_begin_request(&request, 1, method);
    pack_value(&request, &params);
    wire_send(fd, buffer_text(&request));
    Message reply = wire_reply(fd);
    if (reply.error)
        errx(1, "the broker refused: %.*s", TEXT_ARGS(value_text(value_get(reply.error, "message"))));
    return reply.result;
}

int64_t clock_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

double number_argument(const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= 0 && number < 1e9))
        errx(2, "%s is not a number from 0 to a billion", text);
    return number;
}
