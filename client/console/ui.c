#include "client/console/ui.h"

#include "client/common/serving.h"
#include "client/console/gate.h"
#include "client/console/relay.h"
#include "client/console/reply.h"
#include "proto/base/socket_file.h"
#include "proto/cli/terminal.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sodium.h>
#include <unistd.h>

enum {
    MAX_HEADER_BYTES = 64 << 10, /* other programs on localhost set cookies, which are sent here too */
    MAX_BODY_BYTES = 64 << 10,
    IDLE_SECONDS = 60,
};

typedef struct Console {
    const Invocation *invocation;
    Gate gate;
    Relay *relay;
    const char *socket_path; /* NULL to listen on the port */
    gid_t socket_group;
    uint16_t port;
} Console;

static void reply_person(struct evhttp_request *request, const char *person) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    buffer_add_text(&json, TEXT("{\"person\":"));
    text_to_json(&json, text_or(text_of(person), TEXT("")));
    buffer_add_char(&json, '}');
    reply_json(request, buffer_text(&json));
}

/* Without its last slash, the page's relative addresses would lose the root. */
static void redirect_to_page(struct evhttp_request *request, const Gate *gate) {
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    CLEANUP(buffer_deinit) Buffer location = {0};
    buffer_format(&location, "%s/%s%s", gate->root, query ? "?" : "", query ? query : "");
    reply_redirect(request, buffer_string(&location));
}

static void on_request(struct evhttp_request *request, void *context) {
    const Console *console = context;
    Visit visit;
    if (!gate_admit(&console->gate, request, &visit))
        return;
    const Text api = TEXT("/api/");
    const char *method = text_starts_with(text_of(visit.path), api) ? visit.path + api.size : "";
    bool is_post = evhttp_request_get_command(request) == EVHTTP_REQ_POST;
    if (is_post && strcmp(method, "whoami") == 0)
        reply_person(request, visit.person);
    else if (is_post)
        relay_request(console->relay, request, method, visit.person);
    else if (*visit.path)
        reply_file(request, visit.path[1] ? visit.path + 1 : "index.html");
    else
        redirect_to_page(request, &console->gate);
}

/* Port 0 takes a free one, which is then written back. */
static struct evconnlistener *listen_on_loopback(struct event_base *base, uint16_t *port, Fault *fault) {
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *listener =
        evconnlistener_new_bind(base, NULL, NULL, flags, -1, (struct sockaddr *)&address, (int)size);
    if (!listener) {
        fault_set(fault, FAULT_INVALID_PARAMS, "cannot listen on 127.0.0.1:%d: %s", *port, strerror(errno));
        return NULL;
    }
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size);
    *port = ntohs(address.sin_port);
    return listener;
}

/* Nobody can connect before it listens, so the mode is set first. */
static struct evconnlistener *listen_on_socket(struct event_base *base, const char *path, gid_t group,
                                               Fault *fault) {
    int fd = socket_file_bind(path, fault);
    if (fd < 0)
        return NULL;
    if (share_path(path, 0600, group, 0060, fault) &&
        (listen(fd, SOMAXCONN) == 0 || fail_on_path(fault, "listen on", path)))
        return evconnlistener_new(base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    close(fd);
    unlink(path);
    return NULL;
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

static void print_link(const void *context) {
    const Console *console = context;
    const Invocation *invocation = console->invocation;
    const Gate *gate = &console->gate;
    const char *origin = gate->origin
                             ? gate->origin
                             : text_format(invocation->arena, "http://127.0.0.1:%d", console->port).data;
    if (invocation->json)
        printf("{\"url\":\"%s%s/\"}\n", origin, gate->root);
    else
        print_line("%s%s/", origin, gate->root);
    fflush(stdout);
    if (console->socket_path)
        fprintf(stderr,
                "Point the sign-in proxy at %s. Whoever can open that socket can approve in any name.\n",
                console->socket_path);
    else
        fputs("Open this link in your browser. Whoever has it can approve calls, until Ctrl-C stops the "
              "console.\n",
              stderr);
}

static int run_console(const Invocation *invocation, Console *console) {
    const callwarden_options *options = CALLWARDEN_OPTIONS(.admin = true, .dir = invocation->dir,
                                                           .socket = option_text(invocation, "admin-socket"));
    struct event_base *base = event_base_new();
    console->relay = relay_new(base, options);
    struct evhttp *http = http_new(base, console);
    Fault fault = {0};
    struct evconnlistener *listener =
        console->socket_path ? listen_on_socket(base, console->socket_path, console->socket_group, &fault)
                             : listen_on_loopback(base, &console->port, &fault);
    bool is_listening = listener && evhttp_bind_listener(http, listener);
    if (is_listening) {
        console->invocation = invocation;
        serve_until_stopped(listener, print_link, console);
        if (console->socket_path)
            unlink(console->socket_path);
    } else {
        print_error("%s", fault.message);
    }
    relay_free(console->relay);
    evhttp_free(http);
    event_base_free(base);
    return is_listening ? EXIT_DONE : EXIT_COULD_NOT_ASK;
}

static int run_for_link(const Invocation *invocation) {
    int64_t port = option_number(invocation, "port", 0);
    if (port > UINT16_MAX)
        return usage_error(invocation, "--port must be at most %d", UINT16_MAX);
    const struct passwd *user = getpwuid(geteuid());
    Text by = text_or(text_of(option_text(invocation, "by")), text_of(user ? user->pw_name : NULL));
    if (by.size > MAX_ID_BYTES || !text_is_utf8(by))
        return usage_error(invocation, "--by must be UTF-8 text of at most %d bytes", MAX_ID_BYTES);
    Gate gate = gate_for_link(text_copy(invocation->arena, by).data, invocation->arena);
    return run_console(invocation, &(Console){.gate = gate, .port = (uint16_t)port});
}

static int run_behind_proxy(const Invocation *invocation) {
    const char *url = option_text(invocation, "public-url"), *header = option_text(invocation, "user-header");
    const char *group = option_text(invocation, "listen-group");
    Console console = {.socket_path = option_text(invocation, "listen"),
                       .socket_group = group ? group_named(group) : NO_GROUP};
    if (!console.socket_path || !url || !header)
        return usage_error(invocation,
                           "behind a proxy, give all of --listen, --public-url and --user-header");
    if (option_given(invocation, "port"))
        return usage_error(invocation,
                           "--port does not go with --listen: anyone on this machine could send the header");
    if (option_given(invocation, "by"))
        return usage_error(invocation, "--by does not go with --user-header, which names the person");
    if (group && console.socket_group == NO_GROUP)
        return usage_error(invocation, "--listen-group: there is no group %s", group);
    Fault fault;
    if (!gate_for_proxy(&console.gate, url, header, invocation->arena, &fault))
        return usage_error(invocation, "%s", fault.message);
    return run_console(invocation, &console);
}

static int run_ui(const Invocation *invocation) {
    if (sodium_init() < 0) {
        print_error("there is no source of random numbers");
        return EXIT_COULD_NOT_ASK;
    }
    bool has_proxy = option_given(invocation, "listen") || option_given(invocation, "listen-group") ||
                     option_given(invocation, "public-url") || option_given(invocation, "user-header");
    return has_proxy ? run_behind_proxy(invocation) : run_for_link(invocation);
}

const Command UI_COMMAND = {
    .name = "ui",
    .summary = "Approve calls and read the audit trail in a browser",
    .details =
        "Serves the console on 127.0.0.1 until it is stopped, and prints its link. The link holds a token\n"
        "that is new at each start. Whoever has it can approve calls.\n"
        "\n"
        "For a team, put it behind a sign-in proxy with --listen, --public-url and --user-header, and list\n"
        "the console's OS user under approvals.vouched_by in the policy.",
    .options =
        OPTIONS({"port", OPTION_NUMBER, "PORT", "The port to listen on (default: any that is free)"},
                {"by", OPTION_TEXT, "NAME", "The name to record with decisions (default: your login)"},
                {"listen", OPTION_TEXT, "PATH", "The Unix socket for a sign-in proxy to connect to"},
                {"listen-group", OPTION_TEXT, "GROUP", "The proxy's group, which may open that socket"},
                {"public-url", OPTION_TEXT, "URL", "The address at which people reach the proxy"},
                {"user-header", OPTION_TEXT, "NAME", "The header in which the proxy names the person"},
                {"admin-socket", OPTION_TEXT, "PATH",
                 "The admin socket ($CALLWARDEN_ADMIN_SOCKET, or the one in DIR)"}),
    .run = run_ui,
};
