#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/explain.h"
#include "client/cli/rows.h"

static void show_masking(Buffer *out, const Value *approval, const char *key) {
    if (value_is_true(value_get(approval, key)))
        buffer_add_text(out, TEXT("some arguments are hidden here; the tool gets their real values"));
}

static void show_if_so(Buffer *out, const Value *approval, const char *key) {
    if (value_is_true(value_get(approval, key)))
        buffer_add_text(out, TEXT("yes"));
}

static const Field COLUMNS[] = {
    {"ID", "id", show_plain},
    {"STATUS", "status", show_plain, .coloured = true},
    {"OPENED (UTC)", "opened_at", show_time},
    {"AGENT", "agent_id", show_plain, 20},
    {"TOOL", "tool", show_plain, 32},
    {"AMOUNT", "amount", show_amount, 28},
    {"TIERS", "tiers", show_plain, 28},
    {"APPROVED BY", "approved_by", show_plain, 28},
    {"ARGUMENTS", "args", show_plain, 48},
    {0},
};

static const Field DETAILS[] = {
    {"Approval", "id", show_plain},
    {"Status", "status", show_plain, .coloured = true},
    {"Reason", "reason", show_plain},
    {"Tiers", "tiers", show_plain},
    {"Waiting for", "waiting_for", show_plain},
    {"Tool", "tool", show_plain},
    {"Action", "action", show_plain},
    {"Resource", "resource", show_plain},
    {"Arguments", "args", show_plain},
    {"Masked", "masked", show_masking},
    {"Amount", "amount", show_amount},
    {"Data class", "data_class", show_plain},
    {"Irreversible", "irreversible", show_if_so},
    {"Agent", "agent_id", show_plain},
    {"User", "user_id", show_plain},
    {"Request", "request_id", show_plain},
    {"Session", "session_id", show_plain},
    {"Opened", "opened_at", show_plain},
    {"Expires", "expires_at", show_plain},
    {"Verdict", "verdict", show_plain},
    {"Decided", "decided_at", show_plain},
    {"Decided by", "decided_by", show_plain},
    {"Decided by uid", "decided_uid", show_plain},
    {"Revoked by", "revoked_by", show_plain},
    {"Note", "note", show_plain},
    {"Released by grant", "grant_id", show_plain},
    {"Ran", "used_at", show_plain},
    {0},
};

static const Field VOTES[] = {
    {"VOTE", "verdict", show_plain},
    {"PERSON", "person", show_plain},
    {"TIME (UTC)", "voted_at", show_time},
    {"NOTE", "note", show_plain},
    {0},
};

static const Field BUDGETS[] = {
    {"LIMIT", "name", show_plain},
    {"MAX", "max", show_amount},
    {"LEFT", "left", show_amount},
    {"LEFT AFTER THIS CALL", "left_after", show_amount},
    {0},
};

static void print_outlook(Arena *arena, const Value *outlook) {
    print_section(BUDGETS, value_get(outlook, "limits"));
    const Value *last_run = value_get(outlook, "last_run");
    if (last_run || value_get(outlook, "code"))
        putchar('\n');
    if (last_run)
        print_coloured(COLOUR_YELLOW, "The same call has already run: at %s, in request %s.",
                       shown(arena, last_run, "time"), shown(arena, last_run, "request_id"));
    if (value_get(outlook, "code"))
        print_coloured(COLOUR_YELLOW, "Even if approved, it %s not run now: %s",
                       value_is_true(value_get(outlook, "uncertain")) ? "may" : "would",
                       shown(arena, outlook, "reason"));
}

static int show_one(Admin *admin, const char *id) {
    group_string(&admin->params, "id", id);
    group_bool(&admin->params, "outlook", !admin->invocation->json);
    const Value *result = admin_ask(admin, "approvals"),
                *approval = value_at(value_get(result, "approvals"), 0);
    if (approval && admin->invocation->json) {
        print_json(approval);
    } else if (approval) {
        print_fields(DETAILS, approval);
        print_parts(value_get(approval, "parts"));
        print_section(VOTES, value_get(approval, "votes"));
        print_outlook(admin->invocation->arena, value_get(result, "outlook"));
    }
    return admin->status;
}

static int list(Admin *admin, const char *status) {
    const Invocation *invocation = admin->invocation;
    group_string(&admin->params, "status", status);
    param_text(admin, "request_id", "request");
    param_text(admin, "session_id", "session");
    Listing listing;
    listing_init(&listing, invocation->json ? LISTING_JSON_ARRAY : LISTING_TABLE, COLUMNS);
    admin_visit(admin, "approvals", "after", NULL, listing_add, &listing);
    listing_finish(&listing, !admin->status);
    if (!admin->status && !invocation->json && !listing.count)
        print_line("No approvals%s%s.", status ? " are " : "", status ? status : "");
    return admin->status;
}

static int approvals(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    const char *status = option_text(invocation, "status");
    if (invocation->operands[0])
        return show_one(&admin, invocation->operands[0]);
    return list(&admin, status || option_given(invocation, "all") ? status : "pending");
}

/* Serves several commands. Each sends the method of its own name. */
static int decide(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    const char *id = invocation->operands[0];
    group_string(&admin.params, "id", id);
    param_text(&admin, "by", "by");
    param_text(&admin, "note", "note");
    const Value *result = admin_ask(&admin, invocation->command->name);
    if (result && invocation->json)
        print_json(result);
    else if (value_get(result, "waiting_for"))
        print_coloured(COLOUR_YELLOW, "Your yes is counted. %s is still pending: %s.", id,
                       shown(invocation->arena, result, "waiting_for"));
    else if (result)
        print_coloured(row_colour(result), "%s: %s", shown(invocation->arena, result, "status"), id);
    return admin.status;
}

const Command APPROVALS_COMMAND = {
    .name = "approvals",
    .operands = "[ID]",
    .summary = "List the calls that wait for a person, or show one in full",
    .details =
        "The list cuts long arguments, and marks the cut. Read an approval in full before deciding it.",
    .max_operands = 1,
    .options = OPTIONS(
        {"status", OPTION_TEXT, "STATUS", "pending (the default), approved, rejected, used, expired, ..."},
        {"all", OPTION_FLAG, NULL, "Whatever their status"},
        {"request", OPTION_TEXT, "ID", "Only those of this request"},
        {"session", OPTION_TEXT, "ID", "Only those of this session"}),
    .shared_options = ADMIN_OPTIONS,
    .run = approvals,
};

const Command APPROVE_COMMAND = {
    .name = "approve",
    .operands = "ID",
    .summary = "Let a waiting call run, once",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = decide,
};

const Command REJECT_COMMAND = {
    .name = "reject",
    .operands = "ID",
    .summary = "Refuse a waiting call",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(BY_OPTION, {"note", OPTION_NOTE, "TEXT", "Why; the model is told this"}),
    .shared_options = ADMIN_OPTIONS,
    .run = decide,
};

const Command REVOKE_COMMAND = {
    .name = "revoke",
    .operands = "ID",
    .summary = "Take back a grant, or an approval that has not been spent",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = decide,
};
