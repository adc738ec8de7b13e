#include "client/c/poller.h"

#include "client/c/request.h"
#include "proto/base/system.h"

#include <unistd.h>

void poller_init(Poller *poller) {
    *poller = (Poller){.set = -1, .timer = -1, .socket = -1, .armed = NEVER};
}

void poller_deinit(Poller *poller) {
    if (poller->set >= 0)
        close(poller->set);
    if (poller->timer >= 0)
        close(poller->timer);
    poller_init(poller);
}

bool poller_open(Poller *poller) {
    if (poller->set >= 0)
        return true;
    if ((poller->set = system_poll_set_open()) >= 0 && (poller->timer = system_timer_open()) >= 0 &&
        system_poll_set_add(poller->set, poller->timer, false))
        return true;
    poller_deinit(poller);
    return false;
}

void poller_watch(Poller *poller, int socket, bool writing) {
    if (poller->set < 0 || (socket == poller->socket && writing == poller->writing))
        return;
    if (poller->socket >= 0 && socket != poller->socket)
        system_poll_set_remove(poller->set, poller->socket);
    if (socket >= 0 && socket == poller->socket)
        system_poll_set_change(poller->set, socket, writing);
    else if (socket >= 0)
        system_poll_set_add(poller->set, socket, writing);
    poller->socket = socket;
    poller->writing = writing;
}

void poller_wake_by(Poller *poller, Millis time, Millis now) {
    /*
     * If the timer is already set for an earlier time, leave it. Then a stream of calls needs no system call
     * here.
     */
    if (poller->set < 0 || (poller->armed <= time && poller->armed > now))
        return;
    if (time == NEVER)
        system_timer_clear(poller->timer);
    else
        system_timer_set(poller->timer, time);
    poller->armed = time;
}
