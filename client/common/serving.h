/* What the console and the metrics endpoint share as HTTP servers. */
#pragma once

#include <event2/listener.h>

typedef void Announce(const void *context);

/*
 * Runs the listener's loop until SIGINT or SIGTERM. It announces the server once either would stop it
 * cleanly.
 */
void serve_until_stopped(struct evconnlistener *listener, Announce *announce, const void *context);
