#include "tests/support/shim/shim.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A sanitizer may read the clock before any constructor has run. */
static Machine untouched;
Machine *machine = &untouched;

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
