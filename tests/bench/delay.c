/* bench-delay SOCKET TARGET MICROS: passes connections on to TARGET, adding that much to each round trip. */
#include "tests/bench/wire.h"

#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

typedef struct Proxy {
    struct event_base *base;
    const char *target;
    int64_t one_way_nanos;
} Proxy;

/* What has been read in one direction. Each read has a note, which says when it is due. */
typedef struct Lane {
    const Proxy *proxy;
    struct bufferevent *from, *to;
    struct evbuffer *bytes, *notes;
    struct event *timer;
} Lane;

typedef struct Note {
    int64_t due;
    size_t size; /* 0 for the end of the stream */
} Note;

static void pass_on_what_is_due(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Lane *lane = context;
    for (Note note; evbuffer_copyout(lane->notes, &note, sizeof note) == sizeof note;) {
        int64_t micros = (note.due - clock_nanos()) / 1000;
        if (micros > 0) {
            evtimer_add(lane->timer, (&(struct timeval){micros / 1000000, micros % 1000000}));
            return;
        }
        evbuffer_drain(lane->notes, sizeof note);
        evbuffer_remove_buffer(lane->bytes, bufferevent_get_output(lane->to), note.size);
        if (!note.size)
            shutdown(bufferevent_getfd(lane->to), SHUT_WR);
    }
}

static void on_read(struct bufferevent *from, void *context) {
    Lane *lane = context;
    struct evbuffer *input = bufferevent_get_input(from);
    Note note = {clock_nanos() + lane->proxy->one_way_nanos, evbuffer_get_length(input)};
    evbuffer_add(lane->notes, &note, sizeof note);
    evbuffer_add_buffer(lane->bytes, input);
    pass_on_what_is_due(-1, 0, lane);
}

static void on_end(struct bufferevent *from, short what, void *lane) {
    (void)what;
    on_read(from, lane);
}

/* A lane lasts as long as the program, which is one round. */
static void open_lane(const Proxy *proxy, struct bufferevent *from, struct bufferevent *to) {
    Lane *lane = memory_new(sizeof *lane);
    *lane = (Lane){proxy,          from,           to,
                   evbuffer_new(), evbuffer_new(), evtimer_new(proxy->base, pass_on_what_is_due, lane)};
    bufferevent_setcb(from, on_read, NULL, on_end, lane);
    bufferevent_enable(from, EV_READ);
}

static void on_acceptable(evutil_socket_t listener, short what, void *context) {
    (void)what;
    const Proxy *proxy = context;
    int sockets[] = {accept(listener, NULL, NULL), wire_connect(proxy->target)};
    struct bufferevent *ends[2];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (evutil_make_socket_nonblocking(sockets[i]) < 0)
            err(1, "accept");
        ends[i] = bufferevent_socket_new(proxy->base, sockets[i], 0);
    }
    open_lane(proxy, ends[0], ends[1]);
    open_lane(proxy, ends[1], ends[0]);
}

int main(int argc, char **argv) {
    if (argc != 4)
        errx(2, "usage: bench-delay SOCKET TARGET MICROS");
    signal(SIGPIPE, SIG_IGN);
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    Proxy proxy = {event_base_new_with_config(config), argv[2],
                   (int64_t)(number_argument(argv[3]) * 1000 / 2)};
    event_add(event_new(proxy.base, wire_listen(argv[1]), EV_READ | EV_PERSIST, on_acceptable, &proxy), NULL);
    return event_base_dispatch(proxy.base);
}
