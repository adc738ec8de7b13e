/*
 * Each HTTP request has a connection to the broker of its own, for as long as it lasts. So the console
 * remembers nothing, has nothing to repair when the broker restarts, and no tab can hold up another.
 */
#include "client/console/relay.h"

#include "client/c/values.h"
#include "client/console/reply.h"
#include "proto/wire/json.h"
#include "proto/wire/pack.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    /* For each person. A browser opens six connections to a server, and needs one that no stream holds. */
    MAX_CALLS = 64,
    MAX_STREAMS = 5,
    MAX_UNREAD_BYTES = 8 << 20,
    HEARTBEAT_SECONDS = 15,
    /* A proxy checks a sign-in only when a request starts, so no stream lasts longer than this many. */
    MAX_HEARTBEATS = 20,
    /* How long the broker may be away before the page hears of it. */
    WATCH_TIMEOUT_MS = 1500,
};

typedef struct Method {
    const char *name;
    bool signs; /* takes "by" */
    bool streams;
} Method;

static const Method METHODS[] = {
    {"approvals"},
    {"approve", .signs = true},
    {"reject", .signs = true},
    {"grant", .signs = true},
    {"grants"},
    {"revoke", .signs = true},
    {"pause", .signs = true},
    {"resume", .signs = true},
    {"events"},
    {"watch", .streams = true},
    {"status"},
    {"tally"},
    {"limits"},
    {"adjust_limit", .signs = true},
    {"reset_limit", .signs = true},
};

typedef struct Exchange {
    LIST_ENTRY(Exchange) link;
    const Method *method;
    char *person;
    struct evhttp_request *request; /* NULL once it is answered */
    bool streaming;
    int heartbeats;
    callwarden_client *client;
    struct event *readable;
} Exchange;

struct Relay {
    struct event_base *base;
    const callwarden_options *options;
    LIST_HEAD(, Exchange) exchanges;
    struct event *heartbeat;
};

/* For a stream, ending it is all there is to say: the page asks again, and is told why. */
static void exchange_fail(Exchange *exchange, int status, const char *code, const char *message) {
    if (exchange->streaming)
        evhttp_send_reply_end(exchange->request);
    else
        reply_error(exchange->request, status, code, message);
    exchange->request = NULL;
}

static void exchange_free(Exchange *exchange) {
    if (exchange->request)
        exchange_fail(exchange, HTTP_SERVUNAVAIL, "CONSOLE_AWAY",
                      "The console cannot take this request now.");
    LIST_REMOVE(exchange, link);
    if (exchange->readable)
        event_free(exchange->readable);
    callwarden_free(exchange->client);
    free(exchange->person);
    free(exchange);
}

static void pass_failure(Exchange *exchange, const callwarden_result *result) {
    Text code = text_of(callwarden_result_code(result));
    const char *message = callwarden_result_message(result);
    /* Only with the first is it certain that the broker never got the request. */
    if (text_is(code, "UNAVAILABLE"))
        exchange_fail(exchange, HTTP_SERVUNAVAIL, "BROKER_AWAY", message);
    else if (text_is(code, "TIMEOUT") || text_is(code, "CONNECTION_LOST"))
        exchange_fail(exchange, HTTP_SERVUNAVAIL, "NO_ANSWER", message);
    else
        exchange_fail(exchange, STATUS_BROKER_REFUSED, code.data, message);
}

static void pass_event(Exchange *exchange, const callwarden_result *result) {
    CLEANUP(buffer_deinit) Buffer line = {0};
    value_to_json(&line, result_value(result));
    buffer_add_char(&line, '\n');
    if (reply_chunk(exchange->request, buffer_text(&line)) <= MAX_UNREAD_BYTES)
        return;
    evhttp_connection_free(evhttp_request_get_connection(exchange->request));
    exchange->request = NULL;
}

/* Gets the reply and, for a watch, each event after it. */
static void on_result(void *context, const callwarden_result *result) {
    Exchange *exchange = context;
    if (!exchange->request)
        return;
    if (callwarden_result_outcome(result) == CALLWARDEN_FAILED) {
        pass_failure(exchange, result);
    } else if (exchange->streaming) {
        pass_event(exchange, result);
    } else if (exchange->method->streams) {
        reply_start_stream(exchange->request);
        exchange->streaming = true;
    } else {
        reply_json(exchange->request, text_of(callwarden_result_json(result)));
        exchange->request = NULL;
    }
}

static void on_readable(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Exchange *exchange = context;
    callwarden_process(exchange->client);
    if (!exchange->request)
        exchange_free(exchange);
}

static void exchange_start(Relay *relay, struct evhttp_request *request, const Method *method,
                           const char *person, Text params) {
    callwarden_options options = *relay->options;
    if (method->streams)
        options.timeout_ms = WATCH_TIMEOUT_MS;
    Exchange *exchange = memory_new(sizeof *exchange);
    *exchange = (Exchange){.method = method, .request = request, .client = callwarden_new(&options)};
    exchange->person = text_duplicate(text_of(person));
    LIST_INSERT_HEAD(&relay->exchanges, exchange, link);

    int fd = callwarden_fd(exchange->client);
    exchange->readable = event_new(relay->base, fd, EV_READ | EV_PERSIST, on_readable, exchange);
    if (fd < 0 || event_add(exchange->readable, NULL) != 0) {
        exchange_free(exchange);
        return;
    }
    callwarden_on_event(exchange->client, on_result, exchange);
    client_start(exchange->client, method->name, params, on_result, exchange);
}

/* libevent takes the connection away from a request whose browser has left. */
static bool is_abandoned(const Exchange *exchange) {
    return !evhttp_request_get_connection(exchange->request);
}

/* An empty line keeps a quiet stream from timing out. */
static void on_heartbeat(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Relay *relay = context;
    for (Exchange *exchange = LIST_FIRST(&relay->exchanges), *next; exchange; exchange = next) {
        next = LIST_NEXT(exchange, link);
        if (is_abandoned(exchange) || ++exchange->heartbeats > MAX_HEARTBEATS)
            exchange_free(exchange);
        else if (exchange->streaming)
            reply_chunk(exchange->request, TEXT("\n"));
    }
}

static bool has_room(Relay *relay, const Method *method, const char *person) {
    int alike = 0;
    for (Exchange *exchange = LIST_FIRST(&relay->exchanges), *next; exchange; exchange = next) {
        next = LIST_NEXT(exchange, link);
        if (is_abandoned(exchange))
            exchange_free(exchange);
        else
            alike += exchange->method->streams == method->streams &&
                     text_equal(text_of(exchange->person), text_of(person));
    }
    return alike < (method->streams ? MAX_STREAMS : MAX_CALLS);
}

/* A "by" from the page is left out: the name is the console's to vouch for. */
static bool pack_params(Buffer *out, struct evbuffer *body, const char *by, Fault *fault) {
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    Text json = {(const char *)evbuffer_pullup(body, -1), evbuffer_get_length(body)};
    Value params;
    if (!value_from_json(text_or(json, TEXT("{}")), &arena, &params, fault))
        return false;
    if (!value_is(&params, MSGPACK_OBJECT_MAP))
        return FAIL(fault, FAULT_INVALID_PARAMS, "the body must be a JSON object");

    Group map = group_begin_map(out);
    for (size_t i = 0; i < params.via.map.size; i++) {
        const msgpack_object_kv *member = &params.via.map.ptr[i];
        if (!text_is(value_text(&member->key), "by"))
            group_value(&map, text_copy(&arena, value_text(&member->key)).data, &member->val);
    }
    group_text(&map, "by", text_of(by));
    group_end(&map);
    return true;
}

static const Method *method_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (strcmp(METHODS[i].name, name) == 0)
            return &METHODS[i];
    return NULL;
}

void relay_request(Relay *relay, struct evhttp_request *request, const char *method_name,
                   const char *person) {
    const Method *method = method_named(method_name);
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    CLEANUP(buffer_deinit) Buffer params = {0};
    Fault fault;
    if (!method)
        reply_error(request, HTTP_NOTFOUND, "UNKNOWN_METHOD", "The console does not offer this method.");
    else if (!pack_params(&params, body, method->signs ? person : NULL, &fault))
        reply_error(request, HTTP_BADREQUEST, fault_code_name(fault.code), fault.message);
    else if (!has_room(relay, method, person))
        reply_error(request, STATUS_TOO_MANY, "TOO_MANY",
                    method->streams
                        ? "The console is open in too many tabs. Close one, and this one connects."
                        : "The console has too many requests in progress.");
    else
        exchange_start(relay, request, method, person, buffer_text(&params));
}

Relay *relay_new(struct event_base *base, const callwarden_options *options) {
    Relay *relay = memory_new(sizeof *relay);
    *relay = (Relay){.base = base, .options = options};
    relay->heartbeat = event_new(base, -1, EV_PERSIST, on_heartbeat, relay);
    event_add(relay->heartbeat, &(struct timeval){.tv_sec = HEARTBEAT_SECONDS});
    return relay;
}

void relay_free(Relay *relay) {
    for (Exchange *exchange = LIST_FIRST(&relay->exchanges), *next; exchange; exchange = next) {
        next = LIST_NEXT(exchange, link);
        exchange_free(exchange);
    }
    event_free(relay->heartbeat);
    free(relay);
}
