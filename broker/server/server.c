#include "broker/server/server.h"

#include "broker/server/connection.h"
#include "broker/server/watches.h"
#include "proto/cli/terminal.h"

#include <signal.h>
#include <stdlib.h>

enum {
    /* How long a stop waits for peers to take their replies. */
    LINGER_MS = 1000
};

static void free_closed(Server *server) {
    while (!LIST_EMPTY(&server->closed))
        connection_free(LIST_FIRST(&server->closed));
}

static void schedule_maintenance(Server *server) {
    const Ledger *ledger = server->service->ledger;
    if (ledger->due == server->maintenance_at)
        return;
    Millis rest = ledger->due - ledger_clock(ledger);
    struct timeval delay = timeval_of(rest > 0 ? rest : 0);
    evtimer_add(server->maintenance, &delay);
    server->maintenance_at = ledger->due;
}

/* Outside the batch, so that only what is committed is told. Returns whether there is more. */
static bool follow_log(Server *server) {
    if (!server->waits.count && LIST_EMPTY(&server->watches))
        return false;
    Store *store = server->service->ledger->store;
    int64_t head = server->is_shared ? store_flush_log(store) : store_head(store).id;
    bool more = waits_follow(&server->waits, store, head);
    more |= watches_follow(server, store, head);
    if (!store_fault(store))
        return more;
    /* The chores bring the next try. */
    store_rollback(store);
    return false;
}

static void end_pass(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Server *server = context;
    Store *store = server->service->ledger->store;
    if (!server->is_stopping && batch_should_gather(&server->batch)) {
        evtimer_add(server->next_pass, &(struct timeval){0});
        return;
    }
    batch_commit(server);
    if (follow_log(server))
        evtimer_add(server->next_pass, &(struct timeval){0});
    store_checkpoint(store);
    free_closed(server);
    schedule_maintenance(server);
    if (server->is_stopping && LIST_EMPTY(&server->connections))
        event_base_loopbreak(server->base);
}

void server_end_pass_soon(Server *server) {
    /* At the same priority as the sockets: at a lower one, busy sockets would starve it. */
    event_active(server->end_of_pass, EV_TIMEOUT, 0);
}

static void on_next_pass(evutil_socket_t fd, short what, void *server) {
    (void)fd, (void)what;
    server_end_pass_soon(server);
}

static void on_news(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Server *server = context;
    store_take_news(server->service->ledger->store);
    server_end_pass_soon(server);
}

static void listen_for_news(Server *server, Store *store) {
    server->news = event_new(server->base, store_news_fd(store), EV_READ | EV_PERSIST, on_news, server);
    event_add(server->news, NULL);
}

static void maintain(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Server *server = context;
    Ledger *ledger = server->service->ledger;
    ledger_begin(ledger);
    ledger_maintain(ledger);
    if (server->is_shared)
        shared_batch_commit_maintenance(server);
    arena_clear(&ledger->arena);
    server->maintenance_at = NO_NUMBER;
    server_end_pass_soon(server);
}

static void reload(Server *server) {
    Ledger *ledger = server->service->ledger;
    Fault fault;
    batch_commit(server);
    if (service_take_policy(server->service, &fault))
        service_announce_policy(server->service);
    else
        print_error("not reloaded; the old policy is still in force: %s", fault.message);
    arena_clear(&ledger->arena);
}

static void stop(Server *server) {
    server->is_stopping = true;
    listener_deinit(&server->agent);
    listener_deinit(&server->admin);
    for (Connection *connection = LIST_FIRST(&server->connections), *next; connection; connection = next) {
        next = LIST_NEXT(connection, link);
        connection_end(connection);
    }
    struct timeval linger = timeval_of(LINGER_MS);
    event_base_loopexit(server->base, &linger);
}

static void on_signal(evutil_socket_t number, short what, void *server) {
    (void)what;
    if (number == SIGHUP)
        reload(server);
    else
        stop(server);
    server_end_pass_soon(server);
}

Server *server_new(Service *service) {
    static const int SIGNALS[] = {SIGTERM, SIGINT, SIGHUP};
    struct event_base *base = event_base_new();
    if (!base)
        return NULL;
    Server *server = memory_new(sizeof *server);
    server->service = service;
    server->base = base;
    server->end_of_pass = evtimer_new(base, end_pass, server);
    server->next_pass = evtimer_new(base, on_next_pass, server);
    server->maintenance = evtimer_new(base, maintain, server);
    server->maintenance_at = NO_NUMBER;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        server->signals[i] = evsignal_new(base, SIGNALS[i], on_signal, server);
        evsignal_add(server->signals[i], NULL);
    }
    server->is_shared = store_is_shared(service->ledger->store);
    if (server->is_shared)
        listen_for_news(server, service->ledger->store);
    return server;
}

void server_free(Server *server) {
    if (!server)
        return;
    listener_deinit(&server->agent);
    listener_deinit(&server->admin);
    while (!LIST_EMPTY(&server->connections))
        connection_close(LIST_FIRST(&server->connections));
    free_closed(server);
    batch_deinit(&server->batch);
    for (size_t i = 0; i < COUNT_OF(server->signals); i++)
        event_free(server->signals[i]);
    event_free(server->end_of_pass);
    event_free(server->next_pass);
    event_free(server->maintenance);
    if (server->news)
        event_free(server->news);
    event_base_free(server->base);
    free(server);
}

void server_run(Server *server) {
    schedule_maintenance(server);
    event_base_dispatch(server->base);
    batch_commit(server);
}
