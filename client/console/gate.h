/* Who may use the console: a browser on this machine that was given the link. */
#pragma once

#include <event2/http.h>

enum {
    TOKEN_BYTES = 16,
    TOKEN_LENGTH = 2 * TOKEN_BYTES
};

typedef struct Gate {
    char token[TOKEN_LENGTH + 1];
} Gate;

/* Draws a new token. libsodium must be initialised. */
void gate_init(Gate *gate);

/* The path below the token: "" or "/" and the rest. NULL if the request has been answered with a refusal. */
const char *gate_admit(const Gate *gate, struct evhttp_request *request);
