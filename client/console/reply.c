#include "client/console/reply.h"

#include "proto/base/embedded.h"
#include "proto/wire/json.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

extern const EmbeddedFile PAGE_FILES[];

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define JSON "application/json"

typedef struct Pair {
    const char *name;
    const char *value;
} Pair;

static const Pair HEADERS[] = {
    /* With no trusted types, the browser itself refuses to turn any string into markup. */
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

static const Pair CONTENT_TYPES[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static void add_headers(struct evhttp_request *request, const char *content_type) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", content_type);
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        evhttp_add_header(headers, HEADERS[i].name, HEADERS[i].value);
}

static void reply(struct evhttp_request *request, int status, const char *content_type, Text body) {
    add_headers(request, content_type);
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    evhttp_send_reply(request, status, NULL, NULL);
}

void reply_json(struct evhttp_request *request, Text json) {
    reply(request, HTTP_OK, JSON, json);
}

void reply_error(struct evhttp_request *request, int status, const char *code, const char *message) {
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
        reply(request, status, PLAIN_TEXT, text_of(message));
        return;
    }
    CLEANUP(buffer_deinit) Buffer json = {0};
    buffer_add_text(&json, TEXT("{\"code\":"));
    text_to_json(&json, text_of(code));
    buffer_add_text(&json, TEXT(",\"message\":"));
    text_to_json(&json, text_of(message));
    buffer_add_char(&json, '}');
    reply(request, status, JSON, buffer_text(&json));
}

static const char *content_type_of(const char *name) {
    for (size_t i = 0; i < COUNT_OF(CONTENT_TYPES); i++)
        if (text_is(text_of(strrchr(name, '.')), CONTENT_TYPES[i].name))
            return CONTENT_TYPES[i].value;
    return PLAIN_TEXT;
}

void reply_file(struct evhttp_request *request, const char *name) {
    const EmbeddedFile *file = PAGE_FILES;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (file->name)
        reply(request, HTTP_OK, content_type_of(name), file->content);
    else
        reply_error(request, HTTP_NOTFOUND, "NOT_FOUND", "There is no such page.");
}

void reply_redirect(struct evhttp_request *request, const char *location) {
    evhttp_add_header(evhttp_request_get_output_headers(request), "Location", location);
    reply(request, HTTP_MOVETEMP, PLAIN_TEXT, TEXT(""));
}

void reply_start_stream(struct evhttp_request *request) {
    add_headers(request, "application/x-ndjson");
    /* Or nginx would hold the events back. */
    evhttp_add_header(evhttp_request_get_output_headers(request), "X-Accel-Buffering", "no");
    evhttp_send_reply_start(request, HTTP_OK, NULL);
    /* Firefox keeps the headers from the page until some of the body has come. */
    reply_chunk(request, TEXT("\n"));
}

size_t reply_chunk(struct evhttp_request *request, Text chunk) {
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    if (!connection)
        return 0;
    struct evbuffer *buffer = evhttp_request_get_output_buffer(request);
    evbuffer_add(buffer, chunk.data, chunk.size);
    evhttp_send_reply_chunk(request, buffer);
    return evbuffer_get_length(bufferevent_get_output(evhttp_connection_get_bufferevent(connection)));
}
