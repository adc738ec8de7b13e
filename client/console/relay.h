/* Passes the page's requests to the admin socket: JSON in, JSON out, and for "watch" a stream of events. */
#pragma once

#include "client/c/callwarden.h"

#include <event2/event.h>
#include <event2/http.h>

typedef struct Relay Relay;

/* The options must outlive it. */
Relay *relay_new(struct event_base *base, const callwarden_options *options);
/* Ends whatever is in progress, so it comes before evhttp_free(). */
void relay_free(Relay *relay);

/*
 * Answers the request, now or later. Its body is the params. A change is made in the person's name, if any.
 */
void relay_request(Relay *relay, struct evhttp_request *request, const char *method_name, const char *person);
