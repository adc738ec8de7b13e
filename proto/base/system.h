/* Every call that only Linux has. A port to another system would start here. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/timestamp.h"

#include <sys/types.h>

/* The time since the machine started, time asleep included. Nobody can set it. */
Millis system_uptime(void);

/* The path of the running program, to be freed. NULL, with errno set, if it cannot be found. */
char *system_own_path(void);

typedef struct FileId {
    uint64_t device, inode;
} FileId;

/*
 * Which file a path leads to. stat() would ask for its times too, and Linux then gives the next write a finer
 * time, which the next sync must put on the disk.
 */
bool system_file_id(const char *path, FileId *id);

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

typedef struct ProcessStatus {
    pid_t parent;
    uint64_t started; /* in clock ticks since the machine started */
} ProcessStatus;

/* False if there is no such process, or it is hidden from us. */
bool system_process_status(pid_t pid, ProcessStatus *status);
/* Returns how many it has listed. Of a process with very many threads, it may miss some. */
size_t system_children(pid_t pid, pid_t *children, size_t most);
/* Whether its standard input is the same pipe or socket as ours. */
bool system_shares_input_pipe(pid_t pid);
/* An id that is new each time the machine starts. */
bool system_boot_id(Buffer *id);
/* Adds the process's command line, with a NUL after each word. */
bool system_command_line(pid_t pid, Buffer *words);

/*
 * A mark is a number that a process hands down to all that it starts, through setsid, exec and an emptied
 * environment. It is kept in a resource limit that Linux no longer enforces, as a value too large to be real.
 */
typedef enum MarkKind {
    MARK_GUARD,
    MARK_WORKER,
} MarkKind;

enum {
    MARK_BITS = 56
};

#define NO_MARK INT64_C(-1)

int64_t system_mark(pid_t pid, MarkKind kind);
/* Only on a process of the same OS user. */
bool system_set_mark(pid_t pid, MarkKind kind, int64_t mark);

/* A bell is a descriptor that is readable from when any thread rings it until it is silenced. */
int system_bell_open(void);
void system_bell_ring(int bell);
void system_bell_silence(int bell);
