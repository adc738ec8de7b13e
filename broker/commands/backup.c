/* The copy is made under another name, and gets its own only once it is whole and on the disk. */
#include "broker/commands/commands.h"
#include "broker/commands/head.h"
#include "broker/commands/location.h"
#include "broker/server/directory.h"
#include "broker/store/copy.h"
#include "broker/store/shared.h"
#include "proto/cli/terminal.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool succeeded(const Store *store, Fault *fault) {
    if (store_fault(store))
        *fault = *store_fault(store);
    return !store_fault(store);
}

static bool write_copy(Store *store, const char *path, Fault *fault) {
    if (!store_is_shared(store)) {
        store_export(store, path);
        return succeeded(store, fault);
    }
    CLEANUP(store_release) Store *scratch = store_open_scratch(fault);
    if (!scratch)
        return false;
    store_begin_reading(store);
    store_begin(scratch);
    store_copy(store, scratch, NULL);
    return succeeded(store, fault) && store_commit(scratch, false, fault) && write_copy(scratch, path, fault);
}

static bool read_head(const char *path, Link *head, Fault *fault) {
    CLEANUP(store_release) Store *copy = store_open_sqlite(path, STORE_READ, fault);
    if (copy)
        *head = store_head(copy);
    return copy && succeeded(copy, fault);
}

static bool sync_path(const char *path, Fault *fault) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || fail_on_path(fault, "flush", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

static bool put_in_place(const char *draft, const char *file, Fault *fault) {
    CLEANUP(memory_release) char *directory = text_duplicate(text_of(file));
    return sync_path(draft, fault) && (rename(draft, file) == 0 || fail_on_path(fault, "make", file)) &&
           sync_path(dirname(directory), fault);
}

static bool back_up(Store *store, const char *file, Link *head, Fault *fault) {
    CLEANUP(buffer_deinit) Buffer draft = {0};
    /* SQLite would take a name that starts with "file:" for a URI. */
    buffer_format(&draft, "%s%s.partial-XXXXXX", *file == '/' ? "" : "./", file);
    buffer_string(&draft);
    int fd = mkstemp(draft.data);
    if (fd < 0)
        return fail_on_path(fault, "write", file);
    close(fd);
    if (write_copy(store, draft.data, fault) && read_head(draft.data, head, fault) &&
        put_in_place(draft.data, file, fault))
        return true;
    unlink(draft.data);
    return false;
}

static void print_outcome(const Invocation *invocation, const char *file, const Link *head) {
    if (invocation->json) {
        CLEANUP(buffer_deinit) Buffer packed = {0};
        Group map = group_begin_map(&packed);
        head_print_json(head, &map, invocation->arena);
    } else {
        print_line("Backed up to %s.", file);
        head_print(head, invocation->arena);
    }
}

static int run(const Invocation *invocation) {
    const char *file = invocation->operands[0];
    struct stat status;
    if (!*file)
        return usage_error(invocation, "FILE is empty");
    if (lstat(file, &status) == 0)
        return usage_error(invocation, "%s exists already; name a new file", file);
    signal(SIGXFSZ, SIG_IGN);

    Fault fault;
    Link head = {0};
    CLEANUP(store_release) Store *store = location_open(invocation, STORE_READ, &fault);
    if (!store)
        return report_store_fault(&fault);
    if (!back_up(store, file, &head, &fault)) {
        print_error("no backup was made: %s", fault.message);
        return EXIT_COULD_NOT_ASK;
    }
    print_outcome(invocation, file, &head);
    return EXIT_DONE;
}

const Command BACKUP_COMMAND = {
    .name = "backup",
    .operands = "FILE",
    .summary = "Copy the store, even while the broker runs",
    .details =
        "FILE is a SQLite store as of one moment, also when the store is in PostgreSQL. It must not\n"
        "exist yet, and only you can read it. `callwarden verify FILE` checks it. To restore it, make\n"
        "it state.db in a new directory.",
    .min_operands = 1,
    .max_operands = 1,
    .shared_options = LOCATION_OPTIONS,
    .run = run,
};
