#include "broker/server/server.h"

#include "broker/ledger/flush.h"
#include "broker/ledger/follow.h"
#include "broker/server/connection.h"
#include "broker/server/watches.h"
#include "proto/cli/terminal.h"

#include <signal.h>
#include <stdlib.h>

enum {
    /* How long a stop waits for peers to take their replies. */
    LINGER_MS = 1000,
    QUIET_AFTER_COMPLAINT_MS = 5000,
    WORTH_A_COMMIT = 32,
    /* Waking the helper and being woken by it takes about as long as such a flush, so the loop makes it
     * itself. */
    QUICK_FLUSH_MICROS = 1000,
    /* A lone call keeps nobody waiting, unless the disk is this slow. */
    SLOW_FLUSH_MICROS = 20000,
    /* A batch decides by the time at which it began, so it must not stay open for a slow disk. */
    OLDEST_BATCH_MICROS = 5000,
    /* Past this the loop waits for the disk. */
    MOST_HELD_BYTES = 8 << 20,
};

static void free_closed(Server *server) {
    for (Connection *connection = LIST_FIRST(&server->closed), *next; connection; connection = next) {
        next = LIST_NEXT(connection, link);
        if (!connection->held_replies)
            connection_free(connection);
    }
}

void server_report_failure(Server *server, const Fault *fault) {
    Millis now = clock_millis(CLOCK_MONOTONIC);
    if (server->complained_at && now - server->complained_at < QUIET_AFTER_COMPLAINT_MS)
        return;
    server->complained_at = now;
    print_error("the store failed: %s", fault->message);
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

/* Returns whether there is more to tell. If the store fails, the next maintenance brings another try. */
static bool follow_log(Server *server) {
    Ledger *ledger = server->service->ledger;
    int64_t head;
    if ((!server->waits.count && !watches_want_events(&server->watches)) ||
        !ledger_flushed_head(ledger, server->pipeline.flushed_head, &head))
        return false;
    bool more = waits_follow(&server->waits, ledger, head);
    return watches_follow(&server->watches, ledger, head) || more;
}

static void between_batches(Server *server) {
    if (follow_log(server))
        evtimer_add(server->next_pass, &(struct timeval){0});
    const Fault *fault = ledger_checkpoint(server->service->ledger);
    if (fault)
        server_report_failure(server, fault);
}

/* A batch that took long to decide may have written much. */
static bool would_flush_quickly(const Server *server) {
    return server->pipeline.last_wait_us <
               (server->batch->messages == 1 ? SLOW_FLUSH_MICROS : QUICK_FLUSH_MICROS) &&
           clock_micros(CLOCK_MONOTONIC) - server->batch->opened_us < OLDEST_BATCH_MICROS;
}

/*
 * A large batch is flushed by the helper, and the loop goes on to the next. A small one waits for the flush
 * before it, and for the peers whom that answers, since one commit for all is cheaper than several. Returns
 * whether to look at the sockets again at once.
 */
static bool move_batches_on(Server *server) {
    Pipeline *pipeline = &server->pipeline;
    bool is_large = server->batch->messages >= WORTH_A_COMMIT;
    bool is_small_and_next = !is_large && pipeline_is_empty(pipeline);
    if (is_small_and_next && batch_should_gather(server->batch))
        return true;
    if (is_small_and_next && would_flush_quickly(server))
        pipeline_drain(server);
    else if (is_large || is_small_and_next)
        pipeline_commit(server);
    pipeline_advance(server);
    return pipeline_is_empty(pipeline) && pipeline_has_open_batch(server);
}

static void end_pass(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Server *server = context;
    Ledger *ledger = server->service->ledger;
    if (move_batches_on(server))
        evtimer_add(server->next_pass, &(struct timeval){0});
    if (!ledger->is_open)
        between_batches(server);
    free_closed(server);
    schedule_maintenance(server);
    if (server->is_stopping && LIST_EMPTY(&server->connections))
        event_base_loopbreak(server->base);
}

void server_begin_turn(Server *server, int64_t now_us) {
    if (!pipeline_is_empty(&server->pipeline) && now_us - server->batch->opened_us > OLDEST_BATCH_MICROS)
        pipeline_commit(server);
}

/* An idle disk gets its work in mid-pass, or the loop and the disk would only ever take turns. */
void server_end_turn(Server *server) {
    if (batch_bytes(server->batch) + server->pipeline.bytes > MOST_HELD_BYTES ||
        shared_batch_is_full(&server->shared)) {
        pipeline_drain(server);
    } else if (server->batch->messages >= WORTH_A_COMMIT && pipeline_is_empty(&server->pipeline)) {
        pipeline_commit(server);
        pipeline_advance(server);
    }
    server_end_pass_soon(server);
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
    ledger_take_news(server->service->ledger);
    server_end_pass_soon(server);
}

static void maintain(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Server *server = context;
    Ledger *ledger = server->service->ledger;
    pipeline_commit(server);
    ledger_maintain(ledger);
    if (server->is_shared)
        shared_batch_commit_maintenance(server);
    arena_clear(&ledger->arena);
    pipeline_commit(server);
    deferrals_run(server);
    server->maintenance_at = NO_NUMBER;
    server_end_pass_soon(server);
}

static void reload(Server *server) {
    Ledger *ledger = server->service->ledger;
    Fault fault;
    pipeline_drain(server);
    if (service_take_policy(server->service, &fault))
        service_announce_policy(server->service);
    else
        print_error("not reloaded; the old policy is still in force: %s", fault.message);
    arena_clear(&ledger->arena);
}

static void on_linger(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Server *server = context;
    Connection *connection;
    LIST_FOREACH (connection, &server->connections, link)
        connection_stop_waiting(connection);
}

/* The loop goes on until each connection has been read to its end, so nothing that was sent is lost. */
static void stop(Server *server) {
    server->is_stopping = true;
    listener_stop(&server->agent);
    listener_stop(&server->audit);
    listener_stop(&server->admin);
    Connection *connection;
    LIST_FOREACH (connection, &server->connections, link)
        connection_stop(connection);
    pipeline_commit(server);
    deferrals_end(server);
    struct timeval linger = timeval_of(LINGER_MS);
    evtimer_add(server->linger, &linger);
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
    server->linger = event_new(base, -1, EV_PERSIST, on_linger, server);
    server->maintenance_at = NO_NUMBER;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        server->signals[i] = evsignal_new(base, SIGNALS[i], on_signal, server);
        evsignal_add(server->signals[i], NULL);
    }
    server->news = event_new(base, ledger_news_fd(service->ledger), EV_READ | EV_PERSIST, on_news, server);
    event_add(server->news, NULL);
    server->is_shared = ledger_is_shared(service->ledger);
    watches_init(&server->watches);
    server->batch = batch_new();
    pipeline_init(&server->pipeline, service->ledger->head.id);
    return server;
}

void server_free(Server *server) {
    if (!server)
        return;
    listener_deinit(&server->agent);
    listener_deinit(&server->audit);
    listener_deinit(&server->admin);
    while (!LIST_EMPTY(&server->connections))
        connection_close(LIST_FIRST(&server->connections));
    free_closed(server);
    watches_deinit(&server->watches);
    batch_free(server->batch);
    pipeline_deinit(&server->pipeline);
    for (size_t i = 0; i < COUNT_OF(server->signals); i++)
        event_free(server->signals[i]);
    event_free(server->end_of_pass);
    event_free(server->next_pass);
    event_free(server->maintenance);
    event_free(server->linger);
    event_free(server->news);
    event_base_free(server->base);
    free(server);
}

void server_run(Server *server) {
    schedule_maintenance(server);
    event_base_dispatch(server->base);
    pipeline_drain(server);
}
