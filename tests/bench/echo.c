/* bench-echo SOCKET: sends every byte back. No server on a Unix socket can answer with less work. */
#include "tests/bench/wire.h"

#include <err.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static void watch(int epoll, int fd) {
    if (fd < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) < 0)
        err(1, "cannot watch a socket");
}

static void echo(int fd, Buffer *bytes) {
    bytes->size = 0;
    if (!wire_receive(fd, bytes) || send(fd, bytes->data, bytes->size, MSG_NOSIGNAL) < 0)
        close(fd);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: bench-echo SOCKET");
    int listener = wire_listen(argv[1]);
    int epoll = epoll_create1(0);
    watch(epoll, listener);
    Buffer bytes = {0};
    for (;;) {
        struct epoll_event ready[256];
        int count = epoll_wait(epoll, ready, COUNT_OF(ready), -1);
        for (int i = 0; i < count; i++) {
            if (ready[i].data.fd == listener)
                watch(epoll, accept(listener, NULL, NULL));
            else
                echo(ready[i].data.fd, &bytes);
        }
    }
}
