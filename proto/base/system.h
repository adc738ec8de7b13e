/* Every call that only Linux has. A port to another system would start here. */
#pragma once

#include "proto/base/timestamp.h"

#include <sys/types.h>

/* The time since the machine started, time asleep included. Nobody can set it. */
Millis system_uptime(void);

/* The path of the running program, to be freed. NULL, with errno set, if it cannot be found. */
char *system_own_path(void);

/* The process at the other end of a Unix socket, as it was when it connected. */
typedef struct Peer {
    pid_t pid;
    uid_t uid;
    gid_t gid;
} Peer;

bool system_peer(int socket, Peer *peer);
/* Also true if the peer's groups cannot be listed. */
bool system_peer_is_in_group(int socket, const Peer *peer, gid_t group);
/* Whether the other end has closed, even if some of what it sent is still unread. */
bool system_peer_has_hung_up(int socket);

/* A poll set is one descriptor, which is readable while any of its members is ready. Negative on failure. */
int system_poll_set_open(void);
/* A member is watched for reading, and for writing too if `writing`. */
bool system_poll_set_add(int set, int fd, bool writing);
bool system_poll_set_change(int set, int fd, bool writing);
void system_poll_set_remove(int set, int fd);

/* A timer is a descriptor that is readable from a given time of CLOCK_MONOTONIC. Negative on failure. */
int system_timer_open(void);
void system_timer_set(int timer, Millis time);
void system_timer_clear(int timer);
