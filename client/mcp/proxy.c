/* Each event only changes state and fills queues. Then advance() does whatever has become possible. */
#include "client/mcp/proxy.h"

#include "client/mcp/answer.h"
#include "client/mcp/child.h"
#include "client/mcp/guard.h"
#include "client/mcp/stream.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* While a queue is past its bound, the side that fills it is not read. */
    MAX_UNSENT_BYTES = 1 << 20,
    MAX_QUESTIONS = 256,

    EXIT_CANNOT_RUN = 126,
    EXIT_NO_SUCH_COMMAND = 127,
    EXIT_SIGNAL_BASE = 128,
};

static const struct timeval PATIENCE = {.tv_sec = 5};
static const int SIGNALS[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

typedef struct Proxy {
    struct event_base *base;
    struct event *signals[COUNT_OF(SIGNALS)];
    struct event *broker_ready;
    struct event *patience;
    Reader from_host, from_server;
    Writer to_host, to_server;
    Guard guard;
    Child server;
    bool told_to_stop;
    int status;
} Proxy;

static bool host_still_waits(const Proxy *proxy) {
    return !proxy->to_host.closed &&
           (!proxy->guard.input_ended || writer_unsent(&proxy->to_host) || guard_owes_answers(&proxy->guard));
}

static void advance_with_server(Proxy *proxy) {
    Guard *guard = &proxy->guard;
    if (!guard->input_ended && (proxy->from_host.ended || proxy->to_host.closed))
        guard_end_input(guard);
    if (guard->input_ended && !guard->questions && !writer_unsent(&proxy->to_server))
        writer_close(&proxy->to_server);

    bool reads_host = !guard->input_ended && guard->questions < MAX_QUESTIONS &&
                      writer_unsent(&proxy->to_server) < MAX_UNSENT_BYTES;
    reader_enable(&proxy->from_host, reads_host);
    reader_enable(&proxy->from_server, writer_unsent(&proxy->to_host) < MAX_UNSENT_BYTES);
    if (reads_host)
        event_del(proxy->patience);
    else if (!evtimer_pending(proxy->patience, NULL) || host_still_waits(proxy))
        event_add(proxy->patience, &PATIENCE);
}

static void advance(void *context) {
    Proxy *proxy = context;
    writer_flush(&proxy->to_server);
    writer_flush(&proxy->to_host);
    if (proxy->server.pid)
        advance_with_server(proxy);
    else if (!proxy->guard.questions && !writer_unsent(&proxy->to_host))
        event_base_loopbreak(proxy->base);
}

static void on_host_line(void *context, Text line) {
    Proxy *proxy = context;
    if (line.data) {
        guard_host_line(&proxy->guard, line);
        return;
    }
    answer_error(&proxy->to_host.queue, NO_TEXT, RPC_INVALID_REQUEST,
                 TEXT("callwarden did not pass this on: the line is longer than " MAX_LINE_TEXT "."));
    buffer_add_char(&proxy->to_host.queue, '\n');
}

static void on_server_line(void *context, Text line) {
    Proxy *proxy = context;
    if (line.data)
        guard_server_line(&proxy->guard, line);
    else
        print_error("dropped a line from the server that is longer than " MAX_LINE_TEXT);
}

static void on_broker_ready(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Proxy *proxy = context;
    callwarden_process(proxy->guard.broker);
    advance(proxy);
}

/* Stops a server that lingers, since a host that has died will never do so. */
static void on_patience_over(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Proxy *proxy = context;
    if (!writer_has_peer(&proxy->to_host))
        writer_close(&proxy->to_host);
    if (!host_still_waits(proxy)) {
        child_signal(&proxy->server, proxy->told_to_stop ? SIGKILL : SIGTERM);
        proxy->told_to_stop = true;
    }
    advance(proxy);
}

static void on_signal(evutil_socket_t number, short what, void *context) {
    (void)what;
    Proxy *proxy = context;
    if (number == SIGCHLD && child_reap(&proxy->server, &proxy->status)) {
        reader_enable(&proxy->from_host, false);
        reader_drain(&proxy->from_server);
        guard_end_server(&proxy->guard);
    } else if (number != SIGCHLD && proxy->server.pid) {
        child_signal(&proxy->server, number);
    } else if (number != SIGCHLD) {
        event_base_loopbreak(proxy->base);
    }
    advance(proxy);
}

/* Not epoll, which refuses a file as stdin or stdout. */
static struct event_base *new_base(void) {
    struct event_config *config = event_config_new();
    event_config_require_features(config, EV_FEATURE_FDS);
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static void proxy_init(Proxy *proxy) {
    proxy->base = new_base();
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        proxy->signals[i] = evsignal_new(proxy->base, SIGNALS[i], on_signal, proxy);
        event_add(proxy->signals[i], NULL);
    }
}

static void proxy_deinit(Proxy *proxy) {
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        event_free(proxy->signals[i]);
    event_base_free(proxy->base);
}

static void relay(Proxy *proxy) {
    struct event_base *base = proxy->base;
    reader_init(&proxy->from_host, base, STDIN_FILENO, (ReaderHandlers){on_host_line, advance}, proxy);
    reader_init(&proxy->from_server, base, proxy->server.output, (ReaderHandlers){on_server_line, advance},
                proxy);
    writer_init(&proxy->to_host, base, STDOUT_FILENO, advance, proxy);
    writer_init(&proxy->to_server, base, proxy->server.input, advance, proxy);
    proxy->patience = evtimer_new(base, on_patience_over, proxy);
    proxy->broker_ready =
        event_new(base, callwarden_fd(proxy->guard.broker), EV_READ | EV_PERSIST, on_broker_ready, proxy);
    event_add(proxy->broker_ready, NULL);

    advance(proxy);
    event_base_dispatch(base);

    event_free(proxy->broker_ready);
    event_free(proxy->patience);
    writer_deinit(&proxy->to_server);
    writer_deinit(&proxy->to_host);
    reader_deinit(&proxy->from_server);
    reader_deinit(&proxy->from_host);
}

static int end_as_server_did(int status) {
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    /* If there is to be a core dump, it is the server's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return EXIT_SIGNAL_BASE + WTERMSIG(status);
}

int proxy_run(const callwarden_options *options, Text prefix, Millis wait, char *const *server) {
    Proxy proxy = {.guard = {{prefix}, wait, &proxy.to_host, &proxy.to_server}};
    proxy_init(&proxy);
    guard_init(&proxy.guard, options);
    if (!client_guard_descendants(proxy.guard.broker, getpid()))
        print_error("cannot keep the server from making admin changes: %s", strerror(errno));
    int error = child_start(&proxy.server, server);
    if (error)
        print_error("cannot run %s: %s", server[0], strerror(error));
    else
        relay(&proxy);
    guard_deinit(&proxy.guard);
    proxy_deinit(&proxy);
    if (error)
        return error == ENOENT ? EXIT_NO_SUCH_COMMAND : EXIT_CANNOT_RUN;
    return end_as_server_did(proxy.status);
}
