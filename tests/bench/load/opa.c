/* Open Policy Agent over HTTP with keep-alive, deciding by setups/basic.rego. */
#include "tests/bench/load/target.h"

#include <stdlib.h>

static void prepare(int fd, Buffer *call) {
    (void)fd;
    Text body = TEXT("{\"input\":" CALL_JSON "}");
    buffer_format(call, "POST /v1/data/bench/decision HTTP/1.1\r\nHost: opa\r\nContent-Length: %zu\r\n\r\n%s",
                  body.size, body.data);
}

/* The offset just after the first such text, or 0. */
static size_t offset_after(Text input, Text wanted) {
    const char *found = memmem(input.data, input.size, wanted.data, wanted.size);
    return found ? (size_t)(found - input.data) + wanted.size : 0;
}

static Reply read_reply(Text input) {
    size_t body_at = offset_after(input, TEXT("\r\n\r\n"));
    if (!body_at)
        return (Reply){REPLY_INCOMPLETE};
    size_t length_at = offset_after((Text){input.data, body_at}, TEXT("Content-Length: "));
    if (!length_at)
        return (Reply){REPLY_WRONG};
    Text body = {input.data + body_at, strtoul(input.data + length_at, NULL, 10)};
    if (input.size < body_at + body.size)
        return (Reply){REPLY_INCOMPLETE};
    bool allowed = text_starts_with(body, TEXT("{\"result\":\"allow\"}"));
    return (Reply){allowed ? REPLY_ALLOW : REPLY_WRONG, body_at + body.size};
}

const Target opa_target = {"opa", prepare, read_reply};
