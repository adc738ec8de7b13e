#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_EVENTS = 1000,
    MAX_ID_DIGITS = 18,
    WAIT_MICROS = 50000,
    WAITS_BEFORE_NOTICE = 40,
};

typedef struct Totals {
    int64_t events, approvals;
    bool scrubbed;
} Totals;

static bool is_event_id(const char *word) {
    Text text = text_of(word);
    return text.size && text.size <= MAX_ID_DIGITS && text_count_digits(text, 0) == text.size;
}

static void add_params(Admin *admin) {
    const Invocation *invocation = admin->invocation;
    Group *params = admin_params(admin);
    if (invocation->operand_count)
        pack_array(group_key(params, "events"), invocation->operand_count);
    for (size_t i = 0; i < invocation->operand_count; i++)
        pack_integer(params->out, strtoll(invocation->operands[i], NULL, 10));
    param_text(admin, "request_id", "request");
    param_text(admin, "user_id", "user");
    if (option_given(invocation, "secrets"))
        group_bool(params, "secrets", true);
    param_text(admin, "by", "by");
    param_text(admin, "note", "note");
}

static Totals take_all_steps(Admin *admin) {
    Totals totals = {0};
    for (int64_t after = 0, waits = 0;;) {
        add_params(admin);
        group_integer(&admin->params, "after", after);
        const Value *step = admin_ask(admin, "erase"), *next = value_get(step, "next");
        totals.events += value_integer(value_get(step, "events"));
        totals.approvals += value_integer(value_get(step, "approvals"));
        totals.scrubbed = value_is_true(value_get(step, "scrubbed"));
        if (!step && after)
            print_error("the erasure is not complete; run the same command again");
        if (!next)
            return totals;
        after = value_integer(next);
        if (!value_is_true(value_get(step, "waiting")))
            continue;
        if (++waits == WAITS_BEFORE_NOTICE)
            print_error(
                "the rows are erased, but an open query keeps copies in the store's files. Waiting for it to "
                "end; the broker finishes by itself if you do not");
        usleep(WAIT_MICROS);
    }
}

static void print_totals(Admin *admin, Totals totals) {
    const Invocation *invocation = admin->invocation;
    if (invocation->json) {
        msgpack_object_kv members[] = {
            {value_of_text(TEXT("events")), value_of_integer(totals.events)},
            {value_of_text(TEXT("approvals")), value_of_integer(totals.approvals)},
            {value_of_text(TEXT("scrubbed")),
             {.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = totals.scrubbed}},
        };
        print_json(&(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {COUNT_OF(members), members}});
        return;
    }
    print_coloured(COLOUR_GREEN, "%s: %" PRId64 " event%s and %" PRId64 " approval%s",
                   option_given(invocation, "secrets") ? "masked" : "erased", totals.events,
                   totals.events == 1 ? "" : "s", totals.approvals, totals.approvals == 1 ? "" : "s");
    if (totals.scrubbed) {
        print_line("No copy is left in the store's files. Backups still have theirs.");
        return;
    }
    print_coloured(COLOUR_YELLOW,
                   "The database's files keep the old rows until they are rewritten. On PostgreSQL:");
    print_line(
        "  VACUUM (FULL, ANALYZE) callwarden.events, callwarden.approval_rows, callwarden.approval_args;");
}

static int erase(const Invocation *invocation) {
    if ((invocation->operand_count > 0) + option_given(invocation, "request") +
            option_given(invocation, "user") + option_given(invocation, "secrets") !=
        1)
        return usage_error(invocation, "give event ids, or one of --request, --user and --secrets");
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!is_event_id(invocation->operands[i]))
            return usage_error(invocation, "'%s' is not an event id; 'callwarden audit' shows them",
                               invocation->operands[i]);
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    Totals totals = take_all_steps(&admin);
    if (!admin.status)
        print_totals(&admin, totals);
    return admin.status;
}

const Command ERASE_COMMAND = {
    .name = "erase",
    .operands = "[EVENT...]",
    .summary = "Remove arguments and details from the audit trail",
    .details =
        "An event stands for its call: its outcome, its approval and that approval's events are erased too.\n"
        "An approval that is still open is ended. The rows stay, and 'callwarden verify' proves the rest of\n"
        "them. This cannot be undone.",
    .max_operands = MAX_EVENTS,
    .options = OPTIONS({"request", OPTION_TEXT, "ID", "All events of this request"},
                       {"user", OPTION_TEXT, "ID", "All events of this user"},
                       {"secrets", OPTION_FLAG, NULL, "Only mask secrets, in all events, by today's rules"},
                       BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = erase,
};
