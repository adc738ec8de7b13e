#include "proto/base/system.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

Millis system_uptime(void) {
    return clock_millis(CLOCK_BOOTTIME);
}

char *system_own_path(void) {
    return realpath("/proc/self/exe", NULL);
}

bool system_peer(int socket, Peer *peer) {
    struct ucred credentials;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}) < 0)
        return false;
    *peer = (Peer){credentials.pid, credentials.uid, credentials.gid};
    return true;
}

bool system_peer_is_in_group(int socket, const Peer *peer, gid_t group) {
    gid_t groups[256];
    socklen_t size = sizeof groups;
    if (peer->gid == group || getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return true;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

bool system_peer_has_hung_up(int socket) {
    return poll(&(struct pollfd){socket, POLLRDHUP}, 1, 0) > 0;
}

int system_poll_set_open(void) {
    return epoll_create1(EPOLL_CLOEXEC);
}

static bool control_poll_set(int set, int operation, int fd, bool writing) {
    struct epoll_event event = {.events = writing ? EPOLLIN | EPOLLOUT : EPOLLIN};
    return epoll_ctl(set, operation, fd, &event) == 0;
}

bool system_poll_set_add(int set, int fd, bool writing) {
    return control_poll_set(set, EPOLL_CTL_ADD, fd, writing);
}

bool system_poll_set_change(int set, int fd, bool writing) {
    return control_poll_set(set, EPOLL_CTL_MOD, fd, writing);
}

void system_poll_set_remove(int set, int fd) {
    control_poll_set(set, EPOLL_CTL_DEL, fd, false);
}

int system_timer_open(void) {
    return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
}

void system_timer_set(int timer, Millis time) {
    /* The extra nanosecond keeps the time from being zero, which would clear the timer. */
    struct itimerspec alarm = {.it_value = {time / 1000, time % 1000 * 1000000 + 1}};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &alarm, NULL);
}

void system_timer_clear(int timer) {
    timerfd_settime(timer, 0, &(struct itimerspec){0}, NULL);
}
