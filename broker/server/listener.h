/* One of the three sockets. */
#pragma once

#include "proto/base/socket_file.h"
#include "proto/base/timestamp.h"

#include <event2/event.h>
#include <sys/types.h>

typedef struct Server Server;

typedef struct Listener {
    Server *server; /* NULL unless it is listening */
    const char *path;
    ino_t inode;
    gid_t group;
    int fd;
    int64_t most_connections;
    Millis complained_at;
    struct event *acceptable;
    struct event *resume;
} Listener;

/* It replaces a socket that a dead broker left, and nothing else. The path is borrowed. */
bool listener_init(Listener *listener, Server *server, const char *path, gid_t group, Fault *fault);
/* Refuses new peers, admits those who were waiting, and then does as below. */
void listener_stop(Listener *listener);
/* Removes the socket. It may be called again, or on a zeroed one. */
void listener_deinit(Listener *listener);
