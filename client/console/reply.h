/* HTTP replies. Every one of them carries the headers that confine the page. */
#pragma once

#include "proto/base/text.h"

#include <event2/http.h>

/* Those that libevent has no name for. */
enum {
    STATUS_FORBIDDEN = 403,
    STATUS_BROKER_REFUSED = 422,
    STATUS_TOO_MANY = 429
};

void reply_json(struct evhttp_request *request, Text json);
/* {code, message}, like the broker's errors; just the message for a GET, which a person reads. */
void reply_error(struct evhttp_request *request, int status, const char *code, const char *message);
/* One of the page's files, or an error if there is none of that name. */
void reply_file(struct evhttp_request *request, const char *name);
void reply_redirect(struct evhttp_request *request, const char *location);

/* A reply that goes on, with one JSON value on each line that is not empty. */
void reply_start_stream(struct evhttp_request *request);
/* Returns how many bytes now wait for the browser to read them. */
size_t reply_chunk(struct evhttp_request *request, Text chunk);
