#include "tests/support/wire.h"

#include "tests/support/suite.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 16384,
    READ_SIZE = 64 << 10,
};

/* By descriptor. Being here, a wire that is left open is no leak. */
static Wire wires[MOST_DESCRIPTORS];

Wire *wire_try_open(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(descriptor >= 0 && descriptor < MOST_DESCRIPTORS, "socket: %s", strerror(errno));
    struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0) {
        close(descriptor);
        return NULL;
    }
    wires[descriptor] = (Wire){.socket = descriptor};
    return &wires[descriptor];
}

Wire *wire_open(const char *path) {
    Wire *wire = wire_try_open(path);
    require(wire, "%s: %s", path, strerror(errno));
    return wire;
}

void wire_close(Wire *wire) {
    if (!wire)
        return;
    buffer_deinit(&wire->input);
    close(wire->socket);
}

bool wire_send(Wire *wire, Text bytes) {
    for (size_t sent = 0; sent < bytes.size;) {
        ssize_t step = send(wire->socket, bytes.data + sent, bytes.size - sent, MSG_NOSIGNAL);
        if (step < 0 && (errno == EPIPE || errno == ECONNRESET))
            return false;
        require(step >= 0 || errno == EINTR, "the broker does not read: %s", strerror(errno));
        sent += step > 0 ? (size_t)step : 0;
    }
    return true;
}

uint32_t wire_pack(Wire *wire, Buffer *out, const char *method, const Value *params) {
    message_begin_request(out, ++wire->last_id, method);
    pack_value(out, params);
    return wire->last_id;
}

/* A hang-up is left for the next receive to find, after whatever the broker said before it. */
static uint32_t send_request(Wire *wire, const char *method, const Value *params) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    uint32_t id = wire_pack(wire, &out, method, params);
    wire_send(wire, buffer_text(&out));
    return id;
}

uint32_t wire_request(Wire *wire, const char *method, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const Value *params = json_value_list(format, values);
    va_end(values);
    return send_request(wire, method, params);
}

void wire_notify(Wire *wire, const char *method, const char *format, ...) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    message_begin_notification(&out, method);
    va_list values;
    va_start(values, format);
    pack_value(&out, json_value_list(format, values));
    va_end(values);
    wire_send(wire, buffer_text(&out));
}

static bool read_more(Wire *wire) {
    buffer_consume(&wire->input, wire->taken);
    wire->taken = 0;
    ssize_t got = recv(wire->socket, buffer_reserve(&wire->input, READ_SIZE), READ_SIZE, 0);
    if (got == 0 || (got < 0 && errno == ECONNRESET))
        return false;
    require(got > 0 || errno == EINTR, "the broker does not answer: %s", strerror(errno));
    wire->input.size += got > 0 ? (size_t)got : 0;
    return true;
}

static Text unread(const Wire *wire) {
    return (Text){buffer_text(&wire->input).data + wire->taken, wire->input.size - wire->taken};
}

bool wire_try_receive(Wire *wire, Message *message) {
    ScanResult result;
    while ((result = scan_message(&wire->scan, unread(wire), REPLY_BOUNDS)) == SCAN_INCOMPLETE)
        if (!read_more(wire))
            return false;
    require(result == SCAN_COMPLETE, "the broker sent this: %s", scan_problem(result));
    Text bytes = text_copy(scratch_arena(), (Text){unread(wire).data, wire->scan.size});
    wire->taken += bytes.size;
    wire->scan = (Scan){0};
    require(message_decode(bytes, scratch_arena(), message), "the broker sent no MessagePack-RPC");
    return true;
}

Message wire_receive(Wire *wire) {
    Message message;
    require(wire_try_receive(wire, &message), "the broker hung up");
    return message;
}

static const char *described(const Message *message) {
    if (message->kind != MESSAGE_REPLY)
        return formatted("%.*s %s", TEXT_ARGS(message->method), json_text(message->params));
    return formatted("the %s %s for request %u", message->error ? "error" : "result",
                     json_text(message->error ? message->error : message->result), message->id);
}

static const Value *receive_reply(Wire *wire, uint32_t id, bool fails, const char *file, int line) {
    Message reply;
    if (!wire_try_receive(wire, &reply))
        fail_at(file, line, "the broker hung up");
    if (reply.kind != MESSAGE_REPLY || reply.id != id || fails != (reply.error != NULL))
        fail_at(file, line, "expected %s for request %u, got %s", fails ? "an error" : "a result", id,
                described(&reply));
    return fails ? reply.error : reply.result;
}

const Value *ask_at(Wire *wire, const char *method, const Value *params, bool fails, const char *file,
                    int line) {
    return receive_reply(wire, send_request(wire, method, params), fails, file, line);
}

const Value *wire_result(Wire *wire, uint32_t id) {
    return receive_reply(wire, id, false, __FILE__, __LINE__);
}

const Value *wire_event(Wire *wire) {
    Message event = wire_receive(wire);
    require(event.kind == MESSAGE_NOTIFICATION && text_is(event.method, "event"), "expected an event, got %s",
            described(&event));
    return value_at(event.params, 0);
}

bool wire_ends(Wire *wire) {
    Message message;
    return !wire_try_receive(wire, &message) && unread(wire).size == 0;
}
