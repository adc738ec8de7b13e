#include "client/console/ui.h"

#include "client/console/gate.h"
#include "client/console/relay.h"
#include "client/console/reply.h"
#include "proto/cli/terminal.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <pwd.h>
#include <signal.h>
#include <sodium.h>
#include <unistd.h>

enum {
    MAX_HEADER_BYTES = 64 << 10, /* other programs on localhost set cookies, which are sent here too */
    MAX_BODY_BYTES = 64 << 10,
    IDLE_SECONDS = 60,
    ACCEPT_PAUSE_US = 100000,
};

typedef struct Console {
    Gate gate;
    Relay *relay;
} Console;

static void on_request(struct evhttp_request *request, void *context) {
    const Console *console = context;
    const char *path = gate_admit(&console->gate, request);
    if (!path)
        return;
    const Text api = TEXT("/api/");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_POST) {
        relay_request(console->relay, request, text_starts_with(text_of(path), api) ? path + api.size : "");
    } else if (*path) {
        reply_file(request, path[1] ? path + 1 : "index.html");
    } else {
        /* Without its last slash, the page's relative addresses would lose the token. */
        char location[sizeof console->gate.token + 2];
        snprintf(location, sizeof location, "/%s/", console->gate.token);
        reply_redirect(request, location);
    }
}

static void resume_accepting(evutil_socket_t fd, short what, void *listener) {
    (void)fd, (void)what;
    evconnlistener_enable(listener);
}

/* Out of descriptors, the listener would spin. */
static void pause_accepting(struct evconnlistener *listener, void *context) {
    (void)context;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
}

/* Port 0 takes a free one. Returns the port, or 0 with errno. */
static uint16_t listen_on_loopback(struct event_base *base, struct evhttp *http, uint16_t port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *listener =
        evconnlistener_new_bind(base, NULL, NULL, flags, -1, (struct sockaddr *)&address, (int)size);
    if (!listener || !evhttp_bind_listener(http, listener))
        return 0;
    evconnlistener_set_error_cb(listener, pause_accepting);
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size);
    return ntohs(address.sin_port);
}

static struct evhttp *http_new(struct event_base *base, Console *console) {
    struct evhttp *http = evhttp_new(base);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, MAX_BODY_BYTES);
    evhttp_set_timeout(http, IDLE_SECONDS);
    evhttp_set_gencb(http, on_request, console);
    return http;
}

static void on_stop(evutil_socket_t number, short what, void *base) {
    (void)number, (void)what;
    event_base_loopbreak(base);
}

static void print_link(const Invocation *invocation, uint16_t port, const Gate *gate) {
    const char *link = text_format(invocation->arena, "http://127.0.0.1:%d/%s/", port, gate->token).data;
    if (invocation->json)
        printf("{\"url\":\"%s\"}\n", link);
    else
        print_line("%s", link);
    fflush(stdout);
    fputs(
        "Open this link in your browser. Whoever has it can approve calls, until Ctrl-C stops the console.\n",
        stderr);
}

static void serve(const Invocation *invocation, struct event_base *base, uint16_t port, const Gate *gate) {
    struct event *stops[] = {evsignal_new(base, SIGINT, on_stop, base),
                             evsignal_new(base, SIGTERM, on_stop, base)};
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_add(stops[i], NULL);
    signal(SIGPIPE, SIG_IGN);
    print_link(invocation, port, gate);
    event_base_dispatch(base);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_free(stops[i]);
}

static int run_console(const Invocation *invocation, uint16_t wanted_port, const char *approver) {
    const callwarden_options *options = CALLWARDEN_OPTIONS(.admin = true, .dir = invocation->dir,
                                                           .socket = option_text(invocation, "admin-socket"));
    struct event_base *base = event_base_new();
    Console console = {.relay = relay_new(base, options, approver)};
    gate_init(&console.gate);
    struct evhttp *http = http_new(base, &console);
    uint16_t port = listen_on_loopback(base, http, wanted_port);
    if (port)
        serve(invocation, base, port, &console.gate);
    else
        print_error("cannot listen on 127.0.0.1:%d: %s", wanted_port, strerror(errno));
    relay_free(console.relay);
    evhttp_free(http);
    event_base_free(base);
    return port ? EXIT_DONE : EXIT_COULD_NOT_ASK;
}

static int run_ui(const Invocation *invocation) {
    int64_t port = option_number(invocation, "port", 0);
    if (port > UINT16_MAX)
        return usage_error(invocation, "--port must be at most %d", UINT16_MAX);
    const struct passwd *user = getpwuid(geteuid());
    Text by = text_or(text_of(option_text(invocation, "by")), text_of(user ? user->pw_name : NULL));
    if (by.size > MAX_ID_BYTES || !text_is_utf8(by))
        return usage_error(invocation, "--by must be UTF-8 text of at most %d bytes", MAX_ID_BYTES);
    if (sodium_init() < 0) {
        print_error("there is no source of random numbers for the token");
        return EXIT_COULD_NOT_ASK;
    }
    return run_console(invocation, (uint16_t)port, text_copy(invocation->arena, by).data);
}

const Command UI_COMMAND = {
    .name = "ui",
    .summary = "Approve calls and read the audit trail in a browser",
    .details =
        "Serves the console on 127.0.0.1 until it is stopped, and prints its link. The link holds a token\n"
        "that is new at each start. Whoever has it can approve calls.",
    .options = OPTIONS({"port", OPTION_NUMBER, "PORT", "The port to listen on (default: any that is free)"},
                       {"by", OPTION_TEXT, "NAME", "The name to record with decisions (default: your login)"},
                       {"admin-socket", OPTION_TEXT, "PATH",
                        "The admin socket ($CALLWARDEN_ADMIN_SOCKET, or the one in DIR)"}),
    .run = run_ui,
};
