/* The /metrics endpoint. It is a process of its own so that the broker needs no network. */
#include "client/cli/commands.h"
#include "client/cli/prometheus.h"
#include "client/common/serving.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netdb.h>
#include <stdlib.h>

#define DEFAULT_ADDRESS "127.0.0.1:9469"

enum {
    MAX_HEADER_BYTES = 16 << 10,
    IDLE_SECONDS = 90,
    /* Requests that come this soon after a scrape share its figures, so a flood does not reach the broker. */
    FRESH_MS = 250,
};

typedef struct Exporter {
    const Invocation *invocation;
    int fd; /* that it listens on */
    Buffer page;
    bool is_answered;
    Millis stale_at;
} Exporter;

static void refresh(Exporter *exporter) {
    Millis began = clock_millis(CLOCK_MONOTONIC);
    if (began < exporter->stale_at)
        return;
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, exporter->invocation);
    exporter->page.size = 0;
    exporter->is_answered = metrics_collect(&admin, &exporter->page);
    exporter->stale_at = clock_millis(CLOCK_MONOTONIC) + FRESH_MS;
}

static void reply(struct evhttp_request *request, int status, Text body) {
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    evhttp_send_reply(request, status, NULL, NULL);
}

static void on_scrape(struct evhttp_request *request, void *context) {
    Exporter *exporter = context;
    refresh(exporter);
    if (exporter->is_answered)
        reply(request, HTTP_OK, buffer_text(&exporter->page));
    else
        reply(request, HTTP_SERVUNAVAIL, TEXT("The broker did not answer.\n"));
}

static void on_other_path(struct evhttp_request *request, void *context) {
    (void)context;
    reply(request, HTTP_NOTFOUND, TEXT("The metrics are at /metrics.\n"));
}

static void print_address(const void *context) {
    const Exporter *exporter = context;
    const Invocation *invocation = exporter->invocation;
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(exporter->fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const char *shown = strchr(host, ':') ? text_format(invocation->arena, "[%s]", host).data : host;
    print_line(invocation->json ? "{\"url\":\"http://%s:%s/metrics\"}" : "http://%s:%s/metrics", shown, port);
    fflush(stdout);
}

static int export(const Invocation *invocation, const char *host, uint16_t port) {
    Exporter exporter = {.invocation = invocation};
    struct event_base *base = event_base_new();
    struct evhttp *http = evhttp_new(base);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_SECONDS);
    evhttp_set_cb(http, "/metrics", on_scrape, &exporter);
    evhttp_set_gencb(http, on_other_path, NULL);
    errno = EADDRNOTAVAIL;
    struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(http, host, port);
    if (bound) {
        exporter.fd = evhttp_bound_socket_get_fd(bound);
        serve_until_stopped(evhttp_bound_socket_get_listener(bound), print_address, &exporter);
    } else {
        print_error("cannot listen on port %d of %s: %s", port, host, strerror(errno));
    }
    evhttp_free(http);
    event_base_free(base);
    buffer_deinit(&exporter.page);
    return bound ? EXIT_DONE : EXIT_COULD_NOT_ASK;
}

static int metrics(const Invocation *invocation) {
    Text address = text_or(text_of(option_text(invocation, "listen")), TEXT(DEFAULT_ADDRESS));
    const char *colon = strrchr(address.data, ':');
    Text host = {address.data, colon ? (size_t)(colon - address.data) : 0};
    Text port = text_of(colon ? colon + 1 : "");
    long number = strtol(port.data, NULL, 10);
    if (host.size > 1 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = (Text){host.data + 1, host.size - 2};
    if (!host.size || !port.size || text_count_digits(port, 0) != port.size || number > UINT16_MAX)
        return usage_error(invocation, "--listen takes an address and a port, such as " DEFAULT_ADDRESS);
    return export(invocation, text_copy(invocation->arena, host).data, (uint16_t)number);
}

const Command METRICS_COMMAND = {
    .name = "metrics",
    .summary = "Serve metrics for Prometheus to scrape",
    .details =
        "Serves /metrics until it is stopped, and prints its URL. It only reads, so an auditor may run it.\n"
        "To print the metrics once, use 'callwarden status --prometheus'.",
    .options = OPTIONS({"listen", OPTION_TEXT, "ADDRESS:PORT", "Where to listen (" DEFAULT_ADDRESS ")"}),
    .shared_options = ADMIN_OPTIONS,
    .run = metrics,
};
