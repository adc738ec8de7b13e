/* Blocking Unix sockets for the benchmark's programs. Any failure ends the program. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/message.h"

#include <stdint.h>

int wire_listen(const char *path);
/* Waits for a server that is still starting. */
int wire_connect(const char *path);
void wire_send(int fd, Text bytes);
/* Adds what has arrived to the buffer. False if the peer has closed. */
bool wire_receive(int fd, Buffer *input);
/* The reply to the one request that is in flight. It lasts until the next. */
Message wire_reply(int fd);
/* Sends a request whose params are JSON, and returns its result. An error ends the program. */
const Value *wire_ask(int fd, const char *method, const char *format, ...) PRINTF_LIKE(3, 4);

int64_t clock_nanos(void);
/* A command-line argument that has to be a number, zero or more. */
double number_argument(const char *text);
