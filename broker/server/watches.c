/*
 * The watchers that are up to date are live: each new event is read once for all of them. One that starts in
 * the past, or whose peer is slow, reads the log for itself until it has caught up.
 */
#include "broker/server/watches.h"

#include "broker/ledger/follow.h"
#include "broker/server/connection.h"

#include <stdlib.h>

enum {
    STEP_EVENTS = 512,
    STEP_BYTES = 256 << 10,
    /* The share of a pass that those who are behind have between them. */
    CATCH_UP_MICROS = 4000,
};

void watches_init(Watches *watches) {
    TAILQ_INIT(&watches->behind);
}

void watches_deinit(Watches *watches) {
    watch_index_deinit(&watches->live);
}

static void set_state(Watch *watch, WatchState state) {
    Watches *watches = &watch->connection->server->watches;
    if (watch->state == WATCH_LIVE)
        watch_index_remove(&watches->live, watch);
    else if (watch->state == WATCH_BEHIND)
        TAILQ_REMOVE(&watches->behind, watch, in_queue);
    watch->state = state;
    if (state == WATCH_LIVE)
        watch_index_add(&watches->live, watch);
    else if (state == WATCH_BEHIND)
        TAILQ_INSERT_TAIL(&watches->behind, watch, in_queue);
}

Watch *watch_new(const Filter *filter, int64_t after) {
    Watch *watch = memory_new(sizeof *watch);
    arena_init(&watch->arena);
    watch->filter = filter_copy(filter, &watch->arena);
    watch->cursor = after;
    return watch;
}

void watch_start(Watch *watch, Connection *connection) {
    watch_free(connection->watch);
    connection->watch = watch;
    watch->connection = connection;
    set_state(watch, WATCH_BEHIND);
}

void watch_unblock(Watch *watch) {
    if (watch->state == WATCH_BLOCKED)
        set_state(watch, WATCH_BEHIND);
}

void watch_free(Watch *watch) {
    if (!watch)
        return;
    if (watch->connection)
        set_state(watch, WATCH_IDLE);
    arena_deinit(&watch->arena);
    free(watch);
}

/* One reading of the log. */
typedef struct Stretch {
    Watches *watches;
    Watch *reader; /* NULL if it is for the live ones */
    int64_t cursor;
    bool has_gap; /* what comes next has been pruned */
    Buffer notification;
    size_t bytes;
    Buffer recipients; /* of pointers, to the watchers that have something in `out` */
    const Event *event;
} Stretch;

static void offer(Watch *watch, void *context) {
    Stretch *stretch = context;
    if (stretch->event->id <= watch->cursor)
        return;
    if (!stretch->notification.size)
        service_pack_event(stretch->event, &stretch->notification);
    if (!watch->out.size)
        buffer_add(&stretch->recipients, &watch, sizeof(Watch *));
    buffer_add_text(&watch->out, buffer_text(&stretch->notification));
    stretch->bytes += stretch->notification.size;
}

static bool take_event(const Event *event, void *context) {
    Stretch *stretch = context;
    if (event->id != stretch->cursor + 1)
        return false;
    stretch->cursor++;
    stretch->event = event;
    stretch->notification.size = 0;
    if (!stretch->reader)
        watch_index_visit(&stretch->watches->live, event, offer, stretch);
    else if (filter_passes(&stretch->reader->filter, event))
        offer(stretch->reader, stretch);
    return stretch->bytes < STEP_BYTES;
}

static bool is_going(const Connection *connection) {
    return connection->fd < 0 || connection->is_ending;
}

static void send_out(Watch *watch, int64_t cursor) {
    Connection *connection = watch->connection;
    if (!is_going(connection))
        connection_send(connection, buffer_text(&watch->out));
    buffer_deinit(&watch->out);
    watch->cursor = cursor;
    if (is_going(connection))
        set_state(watch, WATCH_IDLE);
    else if (connection->output.size)
        set_state(watch, WATCH_BLOCKED);
}

/* False if the store has failed. */
static bool send_stretch(Stretch *stretch, Ledger *ledger, int64_t head) {
    int64_t through = head - stretch->cursor > STEP_EVENTS ? stretch->cursor + STEP_EVENTS : head;
    if (stretch->cursor >= through)
        return true;
    bool was_read = ledger_visit_events(ledger, stretch->cursor, through, take_event, stretch);
    stretch->has_gap = was_read && stretch->cursor < through && stretch->bytes < STEP_BYTES;
    for (size_t i = 0; i < stretch->recipients.size / sizeof(Watch *); i++)
        send_out(((Watch **)stretch->recipients.data)[i], stretch->cursor);
    buffer_deinit(&stretch->recipients);
    buffer_deinit(&stretch->notification);
    return was_read;
}

/* Closes the connection, so that the watcher never silently misses events. Its next `watch` is told why. */
static void hang_up(Watch *watch) {
    set_state(watch, WATCH_IDLE);
    connection_end(watch->connection);
}

static void fall_behind(Watch *watch, void *context) {
    const Watches *watches = context;
    if (watch->cursor < watches->cursor)
        watch->cursor = watches->cursor;
    set_state(watch, WATCH_BEHIND);
}

static bool follow_for_live(Watches *watches, Ledger *ledger, int64_t head) {
    Stretch stretch = {watches, NULL, watches->live.count ? watches->cursor : head};
    bool was_read = send_stretch(&stretch, ledger, head);
    watches->cursor = stretch.cursor;
    if (stretch.has_gap)
        watch_index_drain(&watches->live, fall_behind, watches);
    return was_read;
}

static bool catch_up(Watches *watches, Watch *watch, Ledger *ledger) {
    if (is_going(watch->connection) || watch->connection->output.size) {
        set_state(watch, is_going(watch->connection) ? WATCH_IDLE : WATCH_BLOCKED);
        return true;
    }
    Stretch stretch = {watches, watch, watch->cursor};
    bool was_read = send_stretch(&stretch, ledger, watches->cursor);
    watch->cursor = stretch.cursor;
    if (stretch.has_gap)
        hang_up(watch);
    else if (watch->state == WATCH_BEHIND)
        set_state(watch, watch->cursor < watches->cursor ? WATCH_BEHIND : WATCH_LIVE);
    return was_read;
}

bool watches_want_events(const Watches *watches) {
    return watches->live.count || !TAILQ_EMPTY(&watches->behind);
}

bool watches_follow(Watches *watches, Ledger *ledger, int64_t head) {
    if (!follow_for_live(watches, ledger, head))
        return false;
    int64_t until_us = TAILQ_EMPTY(&watches->behind) ? 0 : clock_micros(CLOCK_MONOTONIC) + CATCH_UP_MICROS;
    while (!TAILQ_EMPTY(&watches->behind) && clock_micros(CLOCK_MONOTONIC) < until_us)
        if (!catch_up(watches, TAILQ_FIRST(&watches->behind), ledger))
            return false;
    return watches->cursor < head || !TAILQ_EMPTY(&watches->behind);
}
