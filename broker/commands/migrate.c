/* All of a migration is one transaction in the target, so it arrives whole and checked, or not at all. */
#include "broker/audit/verify.h"
#include "broker/commands/commands.h"
#include "broker/commands/head.h"
#include "broker/commands/location.h"
#include "broker/server/directory.h"
#include "broker/store/copy.h"
#include "proto/base/paths.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>
#include <unistd.h>

/* A terminal gets one line that changes. A log gets a line every few seconds. */
static void show_progress(const char *stage, const char *table, int64_t done, int64_t total) {
    static Millis shown_at;
    bool on_terminal = isatty(STDERR_FILENO);
    Millis now = clock_millis(CLOCK_MONOTONIC);
    if (done < total && now - shown_at < (on_terminal ? 100 : 5000))
        return;
    shown_at = now;
    fprintf(stderr, "%s %s: %" PRId64 " of %" PRId64 " rows%c", stage, table, done, total,
            on_terminal && done < total ? '\r' : '\n');
}

static int give_up(int status, const char *why) {
    print_error("nothing was migrated: %s", why);
    return status;
}

static int verify_source(Store *source, ChainReport *report) {
    fputs("Verifying the audit trail\n", stderr);
    store_begin_reading(source);
    *report = chain_verify(source, NULL);
    if (store_fault(source))
        return give_up(EXIT_COULD_NOT_ASK, store_fault(source)->message);
    if (report->problem.code)
        print_error("nothing was migrated: the audit trail is broken: %s", report->problem.message);
    return report->problem.code ? EXIT_DENIED : EXIT_DONE;
}

static int copy(Store *source, Store *target) {
    Fault fault;
    store_begin(target);
    if (!store_is_unused(target) && !store_fault(target))
        return give_up(EXIT_DENIED, "the target is not empty: a broker has run on it, or it was migrated to");
    store_copy(source, target, show_progress);
    if (store_fault(source))
        return give_up(EXIT_COULD_NOT_ASK, store_fault(source)->message);
    if (store_fault(target))
        return give_up(EXIT_COULD_NOT_ASK, store_fault(target)->message);
    return store_commit(target, true, &fault) ? EXIT_DONE : report_store_fault(&fault);
}

static void print_outcome(const Invocation *invocation, const ChainReport *report) {
    int64_t events = report->head.id - report->start.id;
    if (invocation->json) {
        CLEANUP(buffer_deinit) Buffer packed = {0};
        Group map = group_begin_map(&packed);
        group_integer(&map, "events", events);
        head_print_json(&report->head, &map, invocation->arena);
    } else {
        print_line("Migrated the store, with %" PRId64 " event%s. Start each broker with --store.", events,
                   events == 1 ? "" : "s");
        head_print(&report->head, invocation->arena);
    }
}

static int migrate(const Invocation *invocation, Store *source, Store *target) {
    Fault fault;
    ChainReport report;
    int status = verify_source(source, &report);
    if (status == EXIT_DONE)
        status = copy(source, target);
    if (status != EXIT_DONE)
        return status;
    print_outcome(invocation, &report);
    return location_mark_as_moved(invocation, &fault) ? EXIT_DONE : report_store_fault(&fault);
}

static int run(const Invocation *invocation) {
    if (!option_given(invocation, "to"))
        return usage_error(invocation, "expected --to URL");
    Fault fault;
    CLEANUP(store_release) Store *source = location_open_file(invocation, STORE_READ, &fault);
    if (!source)
        return report_store_fault(&fault);
    CLEANUP(memory_release) char *dir = path_in_dir(invocation->dir, NULL);
    if (!directory_claim(dir, &fault)) {
        print_error("the broker must be stopped first: %s", fault.message);
        return EXIT_DENIED;
    }
    CLEANUP(store_release)
    Store *target = store_open_postgres(option_text(invocation, "to"), STORE_FILL, &fault);
    return target ? migrate(invocation, source, target) : report_store_fault(&fault);
}

const Command MIGRATE_COMMAND = {
    .name = "migrate",
    .summary = "Move the store to another database",
    .details =
        "Verifies the SQLite store of a stopped broker, copies all of it to a PostgreSQL database that\n"
        "no broker has used, and compares every table. state.db is left as it is.",
    .options = OPTIONS({"to", OPTION_TEXT, "URL", "The database, as postgresql://USER@HOST/DATABASE"}),
    .run = run,
};
