/* The handle behind the public API. */
#pragma once

#include "client/c/connection.h"
#include "client/c/params.h"

#include <sys/types.h>

struct callwarden_client {
    pid_t pid; /* that the connection belongs to */
    Connection connection;
    Identity identity;
    Arena settings; /* holds the path and the identity */

    /* The result of the last blocking call. */
    bool answered;
    callwarden_result last;
    Buffer last_packed;
    Arena last_arena;
};

/* Always get the connection through this, which replaces it after a fork. */
Connection *client_connection(callwarden_client *client);
