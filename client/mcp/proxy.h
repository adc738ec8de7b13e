/* The event loop of `callwarden mcp`: stdin and stdout on one side, the server's process on the other. */
#pragma once

#include "client/c/callwarden.h"
#include "proto/base/timestamp.h"

/* Returns the status to exit with, or dies of the signal that the server died of. */
int proxy_run(const callwarden_options *options, Text prefix, Millis wait, char *const *server);
