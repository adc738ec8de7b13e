/* Preloaded into a broker, in front of the calls that SQLite and libevent make. See machine.h. */
#include "tests/support/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REPLACES __attribute__((visibility("default")))

/* A sanitizer may read the clock before any constructor has run. */
static Machine untouched;
static Machine *machine = &untouched;

__attribute__((constructor)) static void attach(void) {
    const char *path = getenv(MACHINE_VARIABLE);
    int file = path ? open(path, O_RDWR) : -1;
    machine = mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (machine == MAP_FAILED)
        abort();
    close(file);
}

REPLACES int clock_gettime(clockid_t clock, struct timespec *now) {
    if (syscall(SYS_clock_gettime, clock, now) != 0)
        return -1;
    bool wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    long shift_ms = machine->passed_ms + (wall ? machine->wall_shift_ms : 0);
    long nanoseconds = now->tv_sec * 1000000000 + now->tv_nsec + shift_ms * 1000000;
    *now = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}

static bool operation_fails(void) {
    long number = ++machine->operations;
    if (number < machine->fail_from || number > machine->fail_to)
        return false;
    machine->failures++;
    if (machine->fatal)
        raise(SIGKILL);
    errno = machine->error;
    return true;
}

REPLACES ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    return operation_fails() ? -1 : syscall(SYS_pwrite64, file, data, size, offset);
}

REPLACES ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    return pwrite64(file, data, size, offset);
}

/* Reads through the broker's own descriptor: closing another would drop SQLite's locks. */
static void keep_synced(int file, off_t size) {
    char link[32], path[PATH_MAX] = "", draft[PATH_MAX + 16], synced[PATH_MAX + 16];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0)
        abort();
    snprintf(draft, sizeof draft, "%s.draft", path);
    snprintf(synced, sizeof synced, "%s" SYNCED_SUFFIX, path);
    int copy = open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (sendfile(copy, file, &(off_t){0}, (size_t)size) != size || close(copy) != 0 ||
        rename(draft, synced) != 0)
        abort();
}

/* The real disk is spared: no test needs more than the page cache. */
REPLACES int fdatasync(int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || operation_fails())
        return -1;
    if (machine->keep_synced && S_ISREG(status.st_mode))
        keep_synced(file, status.st_size);
    machine->syncs++;
    return 0;
}

REPLACES int fsync(int file) {
    return fdatasync(file);
}
