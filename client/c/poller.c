#include "client/c/poller.h"

#include "client/c/request.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

void poller_init(Poller *poller) {
    *poller = (Poller){.epoll = -1, .timer = -1, .socket = -1, .armed = NEVER};
}

void poller_deinit(Poller *poller) {
    if (poller->epoll >= 0)
        close(poller->epoll);
    if (poller->timer >= 0)
        close(poller->timer);
    poller_init(poller);
}

bool poller_open(Poller *poller) {
    if (poller->epoll >= 0)
        return true;
    if ((poller->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
        (poller->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) >= 0 &&
        epoll_ctl(poller->epoll, EPOLL_CTL_ADD, poller->timer, &(struct epoll_event){.events = EPOLLIN}) == 0)
        return true;
    poller_deinit(poller);
    return false;
}

void poller_watch(Poller *poller, int socket, bool writing) {
    if (poller->epoll < 0 || (socket == poller->socket && writing == poller->writing))
        return;
    struct epoll_event event = {.events = writing ? EPOLLIN | EPOLLOUT : EPOLLIN};
    if (poller->socket >= 0 && socket != poller->socket)
        epoll_ctl(poller->epoll, EPOLL_CTL_DEL, poller->socket, NULL);
    if (socket >= 0)
        epoll_ctl(poller->epoll, socket == poller->socket ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, socket, &event);
    poller->socket = socket;
    poller->writing = writing;
}

void poller_wake_by(Poller *poller, Millis time, Millis now) {
    /* An earlier alarm is left to go off, so that a stream of calls costs no system call here. */
    if (poller->epoll < 0 || (poller->armed <= time && poller->armed > now))
        return;
    struct itimerspec alarm = {0};
    if (time != NEVER)
        alarm.it_value = (struct timespec){time / 1000, time % 1000 * 1000000 + 1};
    timerfd_settime(poller->timer, TFD_TIMER_ABSTIME, &alarm, NULL);
    poller->armed = time;
}
