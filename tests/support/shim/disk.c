/*
 * A disk that behaves as Linux's does. A write makes blocks dirty, and a sync carries those that were dirty
 * when it began to the synced copy of the file. A sync that fails forgets them, and each other descriptor of
 * that file reports the failure once.
 */
#include "tests/support/shim/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    MOST_DESCRIPTORS = 64,
};

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER, syncing = PTHREAD_MUTEX_INITIALIZER;
static bool has_error[MOST_DESCRIPTORS];

static void must(bool holds) {
    if (!holds)
        abort();
}

static const char *path_of(int file, char path[static PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    must(size > 0);
    path[size] = '\0';
    return path;
}

static bool operation_fails(int file, bool is_sync) {
    char path[PATH_MAX];
    if ((machine->only_syncs_fail && !is_sync) ||
        (machine->only_database_fails && strcmp(basename(path_of(file, path)), "state.db") != 0))
        return false;
    long number = ++machine->operations;
    if (number < machine->fail_from || number > machine->fail_to)
        return false;
    machine->failures++;
    if (machine->fatal)
        raise(SIGKILL);
    errno = machine->error;
    return true;
}

static int open_beside(int file, const char *suffix) {
    char path[PATH_MAX], beside[PATH_MAX + 16];
    snprintf(beside, sizeof beside, "%s%s", path_of(file, path), suffix);
    return open(beside, O_RDWR | O_CREAT, 0600);
}

static void mark_dirty(int file, off64_t offset, size_t size) {
    int marks = open_beside(file, DIRTY_SUFFIX);
    for (off64_t block = offset / BLOCK; block * BLOCK < offset + (off64_t)size; block++)
        must(syscall(SYS_pwrite64, marks, "x", 1, block) == 1);
    close(marks);
}

REPLACES ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    if (operation_fails(file, false))
        return -1;
    pthread_mutex_lock(&writing);
    if (machine->keep_synced)
        mark_dirty(file, offset, size);
    ssize_t written = syscall(SYS_pwrite64, file, data, size, offset);
    pthread_mutex_unlock(&writing);
    return written;
}

REPLACES ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    return pwrite64(file, data, size, offset);
}

/* A file as it was when its sync began. Only its dirty blocks are filled in. */
typedef struct Snapshot {
    off_t size;
    char *content;
    char *is_dirty;
} Snapshot;

/* Reads through the broker's own descriptor: closing another would drop SQLite's locks. */
static Snapshot take_dirty_blocks(int file) {
    pthread_mutex_lock(&writing);
    struct stat status;
    must(fstat(file, &status) == 0);
    size_t blocks = (size_t)status.st_size / BLOCK + 1;
    Snapshot snapshot = {status.st_size, calloc(blocks, BLOCK), calloc(blocks, 1)};
    int marks = open_beside(file, DIRTY_SUFFIX);
    must(read(marks, snapshot.is_dirty, blocks) >= 0 && ftruncate(marks, 0) == 0 && close(marks) == 0);
    for (off_t at = 0; at < snapshot.size; at += BLOCK)
        must(!snapshot.is_dirty[at / BLOCK] || pread(file, snapshot.content + at, BLOCK, at) >= 0);
    pthread_mutex_unlock(&writing);
    return snapshot;
}

static void keep(int file, const Snapshot *snapshot) {
    int copy = open_beside(file, SYNCED_SUFFIX);
    for (off_t at = 0; at < snapshot->size; at += BLOCK)
        must(!snapshot->is_dirty[at / BLOCK] ||
             syscall(SYS_pwrite64, copy, snapshot->content + at, BLOCK, at) == BLOCK);
    must(ftruncate(copy, snapshot->size) == 0 && close(copy) == 0);
}

static void tell_other_descriptors(int file, const struct stat *status) {
    struct stat other;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (fd != file && fstat(fd, &other) == 0 && other.st_ino == status->st_ino && S_ISREG(other.st_mode))
            has_error[fd] = true;
}

static void stall(void) {
    machine->stalled_syncs++;
    while (machine->syncs >= machine->stall_from_sync && machine->stall_from_sync)
        usleep(200);
    machine->stalled_syncs--;
}

static bool sync_file(int file, const struct stat *status) {
    bool is_kept = machine->keep_synced && S_ISREG(status->st_mode);
    Snapshot snapshot = is_kept ? take_dirty_blocks(file) : (Snapshot){0};
    stall();
    bool fails = operation_fails(file, true);
    if (fails)
        tell_other_descriptors(file, status);
    else if (is_kept)
        keep(file, &snapshot);
    free(snapshot.content);
    free(snapshot.is_dirty);
    if (file < MOST_DESCRIPTORS) {
        fails |= has_error[file];
        has_error[file] = false;
    }
    machine->syncs += !fails;
    return !fails;
}

/* The real disk is spared: no test needs more than the page cache. */
REPLACES int fdatasync(int file) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return -1;
    pthread_mutex_lock(&syncing);
    bool synced = sync_file(file, &status);
    pthread_mutex_unlock(&syncing);
    if (!synced)
        errno = machine->error;
    return synced ? 0 : -1;
}

REPLACES int fsync(int file) {
    return fdatasync(file);
}
