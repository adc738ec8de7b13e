#include "broker/audit/verify.h"
#include "broker/commands/commands.h"
#include "broker/commands/head.h"
#include "broker/commands/location.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>
#include <sodium.h>

static bool hash_from_hex(const char *hex, Hash *hash) {
    size_t size = 0;
    return sodium_hex2bin(hash->bytes, HASH_SIZE, hex, strlen(hex), " \t\r\n", &size, NULL) == 0 &&
           size == HASH_SIZE;
}

static void print_as_json(const ChainReport *report, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Group map = group_begin_map(&packed);
    group_bool(&map, "ok", !report->problem.code);
    group_string(&map, "problem", report->problem.code ? report->problem.message : NULL);
    group_integer(&map, "events", report->head.id - report->start.id);
    group_integer(&map, "pruned", report->start.id);
    group_integer(&map, "erased", report->erased);
    if (report->unproven_through)
        group_integer(&map, "unproven_through", report->unproven_through);
    if (report->noted_at != NO_NUMBER)
        group_integer(&map, "noted_id", report->noted_at);
    head_print_json(&report->head, &map, arena);
}

static void print_for_people(const ChainReport *report, Arena *arena) {
    int64_t count = report->head.id - report->start.id;
    if (report->problem.code) {
        print_coloured(COLOUR_RED, "The audit trail is broken: %s.", report->problem.message);
        return;
    }
    print_coloured(COLOUR_GREEN, "The audit trail is intact: %" PRId64 " event%s.", count,
                   count == 1 ? "" : "s");
    if (report->start.id)
        print_line("Events up to %" PRId64 " were pruned.", report->start.id);
    if (report->erased)
        print_line("Erased or masked, on record: %" PRId64 ".", report->erased);
    if (report->noted_at != NO_NUMBER)
        print_line("The noted hash is that of event %" PRId64 ".", report->noted_at);
    if (report->unproven_through)
        print_coloured(
            COLOUR_YELLOW,
            "Event %" PRId64
            ", from callwarden 0.1, was erased after that hash was noted, so the events up to it rest "
            "on the later audit.erased event. If you know of that erasure, note the new head.",
            report->unproven_through);
    head_print(&report->head, arena);
}

static int run(const Invocation *invocation) {
    const char *file = invocation->operands[0], *head = option_text(invocation, "head");
    Hash noted;
    if (head && !hash_from_hex(head, &noted))
        return usage_error(invocation, "--head takes an event's hash, which is 64 hex digits");
    if (file && option_given(invocation, "store"))
        return usage_error(invocation, "give FILE or --store, not both");
    Fault fault;
    CLEANUP(store_release)
    Store *store =
        file ? store_open_sqlite(file, STORE_READ, &fault) : location_open(invocation, STORE_READ, &fault);
    if (!store)
        return report_store_fault(&fault);

    store_begin_reading(store);
    ChainReport report = chain_verify(store, head ? &noted : NULL);
    if (store_fault(store))
        return report_store_fault(store_fault(store));
    (invocation->json ? print_as_json : print_for_people)(&report, invocation->arena);
    return report.problem.code ? EXIT_DENIED : EXIT_DONE;
}

const Command VERIFY_COMMAND = {
    .name = "verify",
    .operands = "[FILE]",
    .summary = "Prove that the audit trail has not been altered",
    .details = "Works out every event's hash again, in the broker's store or in the backup FILE, and exits\n"
               "with 1 at the first that is wrong or missing.\n\n"
               "Someone who can write to the store could cut off the newest events, or seal altered ones\n"
               "anew. To catch that, keep the head's hash elsewhere and give it to --head next time.",
    .max_operands = 1,
    .options = OPTIONS({"head", OPTION_TEXT, "HASH", "Also require that an event still has this hash"}),
    .shared_options = LOCATION_OPTIONS,
    .run = run,
};
