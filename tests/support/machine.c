#include "tests/support/daemon.h"

#include "proto/base/timestamp.h"
#include "tests/support/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *machine_path(const Daemon *daemon) {
    return formatted("%s/machine", daemon->dir);
}

Machine *machine_new(const Daemon *daemon) {
    int file = open(machine_path(daemon), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    require(file >= 0 && ftruncate(file, sizeof(Machine)) == 0, "%s", strerror(errno));
    Machine *machine = mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(machine != MAP_FAILED, "mmap: %s", strerror(errno));
    close(file);
    return machine;
}

const char *const *machine_environment(const Daemon *daemon) {
    /* AddressSanitizer wants to be loaded first, and works as well behind the shim. */
    const char *sanitizer = getenv("ASAN_OPTIONS");
    return strings_join(
        STRINGS(formatted("LD_PRELOAD=%s", SHIM_LIBRARY),
                formatted(MACHINE_VARIABLE "=%s", machine_path(daemon)),
                formatted("ASAN_OPTIONS=%s:verify_asan_link_order=0", sanitizer ? sanitizer : "")),
        daemon->options.env);
}

void daemon_pass_time(Daemon *daemon, const char *duration) {
    Millis span;
    require(daemon->machine && duration_from_text(text_of(duration), &span), "cannot pass %s", duration);
    daemon->machine->passed_ms += span;
    if (daemon->store)
        database_run(daemon->store,
                     formatted("CREATE OR REPLACE FUNCTION clock_millis() RETURNS bigint LANGUAGE sql"
                               " RETURN floor(extract(epoch FROM clock_timestamp()) * 1000) + %ld",
                               (long)daemon->machine->passed_ms));
    /* The broker sleeps by the real clock: a request wakes it, and it finds its timers due. */
    if (daemon->running)
        ask(daemon->admin, "hello", "{}");
}
