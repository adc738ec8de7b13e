#include "broker/commands/location.h"

#include "broker/server/directory.h"
#include "proto/base/paths.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MOVED_MARK "uses-postgresql"

const Option LOCATION_OPTIONS[] = {
    {"store", OPTION_TEXT, "URL", "A postgresql:// store, in place of the directory's; or $CALLWARDEN_STORE"},
    {0},
};

/* NULL for SQLite. */
static const char *location_url(const Invocation *invocation) {
    const char *url = option_text(invocation, "store");
    return url ? url : environment_value("CALLWARDEN_STORE");
}

Store *location_open_file(const Invocation *invocation, StoreAccess use, Fault *fault) {
    CLEANUP(memory_release) char *path = path_in_dir(invocation->dir, STATE_DATABASE);
    if (use == STORE_WRITE || access(path, F_OK) == 0 || errno != ENOENT)
        return store_open_sqlite(path, use, fault);
    fault_set(fault, FAULT_STORE_FAILED, "there is no store at %s; name the broker's directory with --dir",
              path);
    return NULL;
}

Store *location_open(const Invocation *invocation, StoreAccess use, Fault *fault) {
    if (location_url(invocation))
        return store_open_postgres(location_url(invocation), use, fault);
    CLEANUP(memory_release) char *mark = path_in_dir(invocation->dir, MOVED_MARK);
    if (access(mark, F_OK) != 0)
        return location_open_file(invocation, use, fault);
    fault_set(fault, FAULT_INVALID_PARAMS,
              "this directory's store is in PostgreSQL: give --store or set $CALLWARDEN_STORE. To go back to "
              "SQLite, remove %s",
              mark);
    return NULL;
}

bool location_mark_as_moved(const Invocation *invocation, Fault *fault) {
    CLEANUP(memory_release) char *mark = path_in_dir(invocation->dir, MOVED_MARK);
    int fd = open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) || fail_on_path(fault, "make", mark);
}

int report_store_fault(const Fault *fault) {
    print_error("%s", fault->message);
    return fault->code == FAULT_INVALID_PARAMS ? EXIT_USAGE : EXIT_COULD_NOT_ASK;
}
