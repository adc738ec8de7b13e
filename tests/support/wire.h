/* A raw connection to a broker. Params are JSON text, as values.h describes; replies are scratch memory. */
#pragma once

#include "proto/wire/message.h"
#include "proto/wire/scan.h"
#include "tests/support/values.h"

typedef struct Wire {
    int socket;
    uint32_t last_id;
    Buffer input;
    size_t taken; /* bytes of the input that were handed out */
    Scan scan;
} Wire;

/* NULL, with errno set, if nobody listens there. A wire need not be closed. */
Wire *wire_try_open(const char *path);
Wire *wire_open(const char *path);
/* Takes NULL. */
void wire_close(Wire *wire);

/* One request and its reply, which must be the next message. ask() requires a result, ask_error() an error.
 */
#define ask(wire, method, ...) ask_at(wire, method, json_value(__VA_ARGS__), false, __FILE__, __LINE__)
#define ask_error(wire, method, ...) ask_at(wire, method, json_value(__VA_ARGS__), true, __FILE__, __LINE__)
const Value *ask_at(Wire *wire, const char *method, const Value *params, bool fails, const char *file,
                    int line);

/* Sends a request without waiting, and returns its id. */
uint32_t wire_request(Wire *wire, const char *method, const char *format, ...) PRINTF_LIKE(3, 4);
void wire_notify(Wire *wire, const char *method, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds a request to bytes that the test sends itself, and returns its id. */
uint32_t wire_pack(Wire *wire, Buffer *out, const char *method, const Value *params);
/* False if the broker hung up before it took them all. */
bool wire_send(Wire *wire, Text bytes);

/* The next message. The first is false if the broker hung up; the second fails the test then. */
bool wire_try_receive(Wire *wire, Message *message);
Message wire_receive(Wire *wire);
/* The next message must be the result of that request. */
const Value *wire_result(Wire *wire, uint32_t id);
/* The next message must be an event of a watch: its row. */
const Value *wire_event(Wire *wire);
/* Waits, and is true if the broker hangs up with nothing more to say. */
bool wire_ends(Wire *wire);
