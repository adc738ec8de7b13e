/* The one call that every server is asked about, and the ids that vary in it. */
#pragma once

#include "proto/base/buffer.h"

#include <stdint.h>

#define CALL_TOOL "search"
#define CALL_AGENT "researcher"
#define CALL_AMOUNT "2"
#define CALL_CURRENCY "USD"
#define CALL_ARGS                                                                                            \
    "{\"limit\":10,\"query\":\"quarterly revenue by region and "                                             \
    "product\",\"url\":\"https://example.com/reports\"}"

/* A template holds these where the ids go. */
#define REQUEST_MARK "RRRRRRRR-RRRR-RRRR-RRRR-RRRRRRRRRRRR"
#define ATTEMPT_MARK "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

#define CALL_JSON                                                                                            \
    "{\"tool\":\"" CALL_TOOL "\",\"request_id\":\"" REQUEST_MARK "\",\"agent_id\":\"" CALL_AGENT "\","       \
    "\"args\":" CALL_ARGS ",\"risk\":{\"amount\":" CALL_AMOUNT ",\"currency\":\"" CALL_CURRENCY "\"},"       \
    "\"attempt\":\"" ATTEMPT_MARK "\"}"

enum {
    CALLS_PER_REQUEST = 10
};

typedef struct RequestId {
    char text[sizeof(REQUEST_MARK)];
} RequestId;

/* A UUIDv7, or a UUIDv4 if it is not to be ordered by time. */
RequestId request_id_new(bool ordered);

/* A call in some server's protocol, encoded once so that the generator's own work stays small. */
typedef struct Template {
    Buffer bytes;
    size_t request_at;
    size_t attempt_at;
} Template;

/* To be called once the bytes are written. */
void template_find_marks(Template *call);
/* Adds the call to out, in this request and with a new attempt token. */
void template_fill(const Template *call, const RequestId *request, Buffer *out);
