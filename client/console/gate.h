/*
 * Who may use the console. Either a browser on this machine that was given the link, or whoever a sign-in
 * proxy names.
 */
#pragma once

#include "proto/base/fault.h"
#include "proto/base/text.h"

#include <event2/http.h>

typedef struct Gate {
    const char *root;        /* the path of the page, without its last slash */
    const char *person;      /* with a link: the name of whoever has it, if there is one */
    const char *user_header; /* behind a proxy; else NULL, as are the next two */
    const char *origin;
    const char *host;
} Gate;

/* Draws a new token for the link. libsodium must be initialised. */
Gate gate_for_link(const char *person, Arena *arena);
bool gate_for_proxy(Gate *gate, const char *public_url, const char *user_header, Arena *arena, Fault *fault);

typedef struct Visit {
    const char *path; /* below the root: "", or "/" and the rest */
    const char *person;
} Visit;

/* False if the request has been answered with a refusal. */
bool gate_admit(const Gate *gate, struct evhttp_request *request, Visit *visit);
