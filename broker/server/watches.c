#include "broker/server/watches.h"

#include <stdlib.h>

enum {
    STEP_EVENTS = 512,
    STEP_BYTES = 256 << 10,
};

struct Watch {
    LIST_ENTRY(Watch) link;
    Connection *connection; /* NULL until it starts */
    Arena arena;
    Filter filter;
    int64_t cursor;
};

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
    LIST_INSERT_HEAD(&connection->server->watches, watch, link);
}

void watch_free(Watch *watch) {
    if (!watch)
        return;
    if (watch->connection)
        LIST_REMOVE(watch, link);
    arena_deinit(&watch->arena);
    free(watch);
}

/* False if what comes next has been pruned. */
static bool pack_stretch(Watch *watch, Store *store, int64_t head, Buffer *out) {
    CLEANUP(rows_deinit)
    Rows rows =
        store_events(store, (EventRange){.after = watch->cursor, .before = head + 1, .limit = STEP_EVENTS});
    for (Event event; out->size < STEP_BYTES && rows_next_event(&rows, &event); watch->cursor++) {
        if (event.id != watch->cursor + 1)
            return false;
        if (filter_passes(&watch->filter, &event)) {
            message_begin_notification(out, "event");
            event_pack(&event, out);
        }
    }
    return true;
}

static bool wants_more(const Watch *watch, int64_t head) {
    const Connection *connection = watch->connection;
    return watch->cursor < head && connection->fd >= 0 && !connection->is_ending && !connection->output.size;
}

bool watches_follow(Server *server, Store *store, int64_t head) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    bool more = false;
    Watch *watch;
    LIST_FOREACH (watch, &server->watches, link) {
        if (!wants_more(watch, head))
            continue;
        out.size = 0;
        /* Rather than leave a gap, hang up: the peer's next `watch` is told why. */
        bool has_gap = !pack_stretch(watch, store, head, &out);
        connection_send(watch->connection, buffer_text(&out));
        if (has_gap)
            connection_end(watch->connection);
        more |= wants_more(watch, head);
    }
    return more;
}
