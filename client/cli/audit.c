#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"

#include <errno.h>
#include <poll.h>

enum {
    DEFAULT_LAST = 50,
    PAGE_ROWS = 1000
};

typedef struct Audit {
    Admin admin;
    Listing listing;
    int64_t wanted; /* while counting backwards: how many more to show */
    int64_t after;  /* every event up to this one is shown or passed over */
} Audit;

static void show_outcome(Buffer *out, const Value *event, const char *key) {
    show_plain(out, event, value_get(event, key) ? key : "decision");
}

static void add_part(Buffer *out, const char *before, const Value *event, const char *key, Show *show) {
    if (value_get(event, key)) {
        buffer_format(out, "%s%s", out->size ? " " : "", before);
        show(out, event, key);
    }
}

static void show_detail(Buffer *out, const Value *event, const char *key) {
    bool is_check = value_get(event, "decision");
    add_part(out, "by ", event, "actor", show_plain);
    add_part(out, "", event, "amount", show_amount);
    add_part(out, "", event, key, show_plain);
    if (is_check)
        return;
    add_part(out, "", event, "approval_id", show_plain);
    add_part(out, "", event, "grant_id", show_plain);
    add_part(out, "", event, "reason", show_plain);
    add_part(out, "", event, "details", show_plain);
}

static const Field COLUMNS[] = {
    {"ID", "id", show_plain},
    {"TIME (UTC)", "time", show_time},
    {"TYPE", "type", show_plain, 24},
    {"REQUEST", "request_id", show_plain, 36},
    {"AGENT", "agent_id", show_plain, 20},
    {"TOOL", "tool", show_plain, 32},
    {"OUTCOME", "code", show_outcome, .coloured = true},
    {"DETAIL", "args", show_detail, 60},
    {0},
};

static Group *filter_params(Admin *admin) {
    char room[TIME_TEXT_SIZE];
    Group *params = admin_params(admin);
    param_text(admin, "request_id", "request");
    param_text(admin, "session_id", "session");
    param_text(admin, "agent_id", "agent");
    param_text(admin, "user_id", "user");
    param_text(admin, "tool", "tool");
    param_text(admin, "decision", "decision");
    param_list(admin, "types", "types");
    if (option_given(admin->invocation, "since"))
        group_text(params, "since", timestamp_to_text(option_number(admin->invocation, "since", 0), room));
    return params;
}

static bool count_back(void *context, const Value *event) {
    Audit *audit = context;
    int64_t id = value_integer(value_get(event, "id"));
    if (id <= audit->after)
        return false;
    if (audit->wanted-- == 0)
        audit->after = id;
    return audit->wanted >= 0;
}

static void pass_over_all_but(Audit *audit, int64_t last) {
    Group *params = filter_params(&audit->admin);
    group_bool(params, "newest_first", true);
    group_integer(params, "limit", last < PAGE_ROWS ? last + 1 : PAGE_ROWS);
    audit->wanted = last;
    admin_visit(&audit->admin, "events", "before", NULL, count_back, audit);
}

static bool show_event(void *context, const Value *event) {
    Audit *audit = context;
    audit->after = value_integer(value_get(event, "id"));
    return listing_add(&audit->listing, event);
}

static void show_history(Audit *audit) {
    const Invocation *invocation = audit->admin.invocation;
    bool bounded = option_given(invocation, "request") || option_given(invocation, "since") ||
                   option_given(invocation, "after");
    bool by_default = !option_given(invocation, "last") && !option_given(invocation, "all") && !bounded;
    if (by_default || option_given(invocation, "last"))
        pass_over_all_but(audit, option_number(invocation, "last", DEFAULT_LAST));
    if (by_default && audit->after)
        print_error("these are the last %d events; --all shows every one", DEFAULT_LAST);
    Value start = value_of_integer(audit->after);
    group_integer(filter_params(&audit->admin), "limit", PAGE_ROWS);
    admin_visit(&audit->admin, "events", "after", audit->after ? &start : NULL, show_event, audit);
}

static void stop_on_failure(void *context, const callwarden_result *result) {
    Audit *audit = context;
    if (callwarden_result_outcome(result) == CALLWARDEN_FAILED && !audit->admin.status)
        audit->admin.status = print_failure(result);
}

static void take_event(void *context, const callwarden_result *result) {
    stop_on_failure(context, result);
    if (callwarden_result_outcome(result) != CALLWARDEN_FAILED)
        show_event(context, result_value(result));
}

/* With no deadline, so that it outlasts any restart of the broker. */
static void follow(Audit *audit, int64_t after) {
    Admin *admin = &audit->admin;
    callwarden_free(admin->client);
    admin->client = admin_client_new(admin->invocation, MAX_DURATION);
    group_integer(filter_params(admin), "after", after);
    group_end(&admin->params);
    callwarden_on_event(admin->client, take_event, audit);
    client_start(admin->client, "watch", buffer_text(&admin->packed), stop_on_failure, audit);
    struct pollfd ready = {callwarden_fd(admin->client), POLLIN};
    while (!admin->status) {
        table_flush(audit->listing.table);
        if (ready.fd < 0 || ferror(stdout) || (poll(&ready, 1, -1) < 0 && errno != EINTR)) {
            print_error("cannot go on following: %s", strerror(errno));
            admin->status = EXIT_COULD_NOT_ASK;
        }
        callwarden_process(admin->client);
    }
}

static int64_t head_id(Admin *admin) {
    return value_integer(value_get(value_get(admin_ask(admin, "status"), "audit_head"), "id"));
}

/* A watch refuses a place that was pruned, or that this store has not reached. A list would not say so. */
static void start_after(Audit *audit, int64_t id) {
    Admin *admin = &audit->admin;
    group_integer(admin_params(admin), "after", id);
    pack_array(group_key(&admin->params, "types"), 1);
    pack_text(&admin->packed, TEXT("audit.pruned"));
    admin_ask(admin, "watch");
    admin_params(admin);
    audit->after = id;
}

static int audit(const Invocation *invocation) {
    if (option_given(invocation, "last") && option_given(invocation, "all"))
        return usage_error(invocation, "give either --last or --all");
    Audit audit = {0};
    admin_init(&audit.admin, invocation);
    listing_init(&audit.listing, invocation->json ? LISTING_JSON_LINES : LISTING_TABLE, COLUMNS);
    bool follows = option_given(invocation, "follow");
    if (option_given(invocation, "after"))
        start_after(&audit, option_number(invocation, "after", 0));
    /* Get the head first, so that the events printed from history reach at least that far. */
    int64_t head = follows ? head_id(&audit.admin) : 0;
    show_history(&audit);
    if (follows && !audit.admin.status)
        follow(&audit, head > audit.after ? head : audit.after);
    admin_deinit(&audit.admin);
    listing_finish(&audit.listing, true);
    if (!audit.admin.status && !invocation->json && !audit.listing.count)
        print_line("No events match.");
    return audit.admin.status;
}

const Command AUDIT_COMMAND = {
    .name = "audit",
    .summary = "Show the audit trail, or follow it",
    .details =
        "Oldest first: the last 50 events, or all of a --request, --since a time or --after an event. With\n"
        "--json, each is one object on a line. While no broker runs, use 'callwarden sql'.",
    .options =
        OPTIONS({"request", OPTION_TEXT, "ID", "Only events of this request"},
                {"session", OPTION_TEXT, "ID", "Only events of this session"},
                {"agent", OPTION_TEXT, "ID", "Only events of this agent"},
                {"user", OPTION_TEXT, "ID", "Only events for this user"},
                {"tool", OPTION_TEXT, "NAME", "Only events of this tool"},
                {"decision", OPTION_TEXT, "WORD", "Only allow, deny or escalate"},
                {"types", OPTION_LIST, "PATTERNS", "Only events of these types, such as 'approval.*'"},
                {"since", OPTION_TIME, "WHEN", "Only from then on: 1h, 2026-01-31 or a time in UTC"},
                {"after", OPTION_NUMBER, "ID", "Only those after this event; fails if some were pruned"},
                {"last", OPTION_NUMBER, "N", "Only the last N"},
                {"all", OPTION_FLAG, NULL, "Every event that matches"},
                {"follow", OPTION_FLAG, NULL, "Go on to show events as they happen"}),
    .shared_options = ADMIN_OPTIONS,
    .run = audit,
};
