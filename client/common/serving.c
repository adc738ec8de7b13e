#include "client/common/serving.h"

#include "proto/base/memory.h"

#include <signal.h>

enum {
    ACCEPT_PAUSE_US = 100000
};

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

static void on_stop(evutil_socket_t number, short what, void *base) {
    (void)number, (void)what;
    event_base_loopbreak(base);
}

void serve_until_stopped(struct evconnlistener *listener, Announce *announce, const void *context) {
    struct event_base *base = evconnlistener_get_base(listener);
    evconnlistener_set_error_cb(listener, pause_accepting);
    struct event *stops[] = {evsignal_new(base, SIGINT, on_stop, base),
                             evsignal_new(base, SIGTERM, on_stop, base)};
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_add(stops[i], NULL);
    signal(SIGPIPE, SIG_IGN);
    announce(context);
    event_base_dispatch(base);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_free(stops[i]);
}
