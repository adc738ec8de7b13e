#include "proto/base/system.h"

#include "proto/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

Millis system_uptime(void) {
    return clock_millis(CLOCK_BOOTTIME);
}

char *system_own_path(void) {
    return realpath("/proc/self/exe", NULL);
}

bool system_file_id(const char *path, FileId *id) {
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO, &status) < 0)
        return false;
    *id = (FileId){(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino};
    return true;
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

static bool read_process_file(pid_t pid, const char *name, Buffer *content) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return file_load(path, content, 1 << 20);
}

bool system_process_status(pid_t pid, ProcessStatus *status) {
    CLEANUP(buffer_deinit) Buffer line = {0};
    /* The fields are counted from the end of the program's name, which may hold anything. */
    const char *field = read_process_file(pid, "stat", &line) ? strrchr(buffer_string(&line), ')') : NULL;
    for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == 4)
            status->parent = (pid_t)strtol(field, NULL, 10);
        if (number == 22) {
            status->started = strtoull(field, NULL, 10);
            return true;
        }
    }
    return false;
}

/* Each thread has children of its own. A process with thousands must not hold up the caller. */
enum {
    MAX_THREADS_ASKED = 32
};

size_t system_children(pid_t pid, pid_t *children, size_t most) {
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/task", pid);
    DIR *threads = opendir(name);
    if (!threads)
        return 0;
    CLEANUP(buffer_deinit) Buffer list = {0};
    struct dirent *thread;
    for (int seen = 0; seen < MAX_THREADS_ASKED && (thread = readdir(threads)); seen++) {
        snprintf(name, sizeof name, "task/%.16s/children", thread->d_name);
        if (thread->d_name[0] != '.')
            read_process_file(pid, name, &list);
    }
    closedir(threads);
    size_t count = 0;
    char *rest = (char *)buffer_string(&list);
    while (count < most && (children[count] = (pid_t)strtol(rest, &rest, 10)) > 0)
        count++;
    return count;
}

bool system_shares_input_pipe(pid_t pid) {
    char path[64];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/fd/0", pid);
    return fstat(STDIN_FILENO, &ours) == 0 && (S_ISFIFO(ours.st_mode) || S_ISSOCK(ours.st_mode)) &&
           stat(path, &theirs) == 0 && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

bool system_boot_id(Buffer *id) {
    return file_load("/proc/sys/kernel/random/boot_id", id, 4096);
}

bool system_command_line(pid_t pid, Buffer *words) {
    return read_process_file(pid, "cmdline", words);
}

#define MARK_PREFIX UINT64_C(0x43)

static const struct {
    int resource;
    const char *label;
} MARKS[] = {
    [MARK_GUARD] = {RLIMIT_LOCKS, "Max file locks"},
    [MARK_WORKER] = {RLIMIT_RSS, "Max resident set"},
};

/* From /proc, since prlimit() does not tell the limits of another user's process. */
int64_t system_mark(pid_t pid, MarkKind kind) {
    CLEANUP(buffer_deinit) Buffer limits = {0};
    const char *label = MARKS[kind].label;
    const char *line =
        read_process_file(pid, "limits", &limits) ? strstr(buffer_string(&limits), label) : NULL;
    uint64_t limit = line ? strtoull(line + strlen(label), NULL, 10) : 0;
    return limit >> MARK_BITS == MARK_PREFIX ? (int64_t)(limit ^ MARK_PREFIX << MARK_BITS) : NO_MARK;
}

bool system_set_mark(pid_t pid, MarkKind kind, int64_t mark) {
    struct rlimit limit;
    if (prlimit(pid, MARKS[kind].resource, NULL, &limit) < 0)
        return false;
    limit.rlim_cur = MARK_PREFIX << MARK_BITS | (uint64_t)mark;
    return prlimit(pid, MARKS[kind].resource, &limit, NULL) == 0;
}

int system_bell_open(void) {
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void system_bell_ring(int bell) {
    eventfd_write(bell, 1);
}

void system_bell_silence(int bell) {
    eventfd_read(bell, &(eventfd_t){0});
}
