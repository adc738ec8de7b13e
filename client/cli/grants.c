#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"

/* Distinct texts, in the order in which they were found. */
typedef struct TextSet {
    Arena *arena;
    Buffer items;
} TextSet;

/* What a new grant is for, and what it turned out to cover. */
typedef struct Coverage {
    TextSet tiers, pending, superseded;
} Coverage;

static TextList set_list(const TextSet *set) {
    return (TextList){(const Text *)set->items.data, set->items.size / sizeof(Text)};
}

static void set_add(TextSet *set, Text text) {
    if (!text_list_has(set_list(set), text)) {
        Text copy = text_copy(set->arena, text);
        buffer_add(&set->items, &copy, sizeof copy);
    }
}

static void coverage_deinit(Coverage *coverage) {
    buffer_deinit(&coverage->tiers.items);
    buffer_deinit(&coverage->pending.items);
    buffer_deinit(&coverage->superseded.items);
}

static bool note_pending(void *context, const Value *approval) {
    Coverage *coverage = context;
    const Value *tiers = value_get(approval, "tiers");
    for (size_t i = 0; i < value_count(tiers); i++)
        set_add(&coverage->tiers, value_text(value_at(tiers, i)));
    set_add(&coverage->pending, value_text(value_get(approval, "id")));
    return true;
}

static bool note_superseded(void *context, const Value *approval) {
    Coverage *coverage = context;
    Text id = value_text(value_get(approval, "id"));
    if (text_list_has(set_list(&coverage->pending), id))
        set_add(&coverage->superseded, id);
    return true;
}

static Group *scope_params(Admin *admin) {
    Group *params = admin_params(admin);
    param_text(admin, "request_id", "request");
    param_text(admin, "session_id", "session");
    return params;
}

static void visit_approvals(Admin *admin, const char *status, RowVisitor *visit, Coverage *coverage) {
    group_string(scope_params(admin), "status", status);
    admin_visit(admin, "approvals", "after", NULL, visit, coverage);
}

static Text send_grant(Admin *admin, TextList tiers) {
    pack_texts(group_key(scope_params(admin), "tiers"), tiers);
    param_list(admin, "tools", "tools");
    param_list(admin, "agents", "agents");
    param_number(admin, "uses", "uses");
    param_text(admin, "max_amount", "max-amount");
    param_text(admin, "currency", "currency");
    param_number(admin, "ttl_ms", "ttl");
    param_text(admin, "by", "by");
    param_text(admin, "note", "note");
    return text_copy(admin->invocation->arena, value_text(value_get(admin_ask(admin, "grant"), "id")));
}

static void print_grant(const Invocation *invocation, Text id, TextList tiers, const Coverage *coverage) {
    CLEANUP(buffer_deinit) Buffer packed = {0};
    TextList superseded = set_list(&coverage->superseded);
    Group members = group_begin_map(&packed);
    group_text(&members, "id", id);
    pack_texts(group_key(&members, "tiers"), tiers);
    pack_texts(group_key(&members, "superseded"), superseded);
    group_end(&members);
    Value summary;
    value_decode(buffer_text(&packed), invocation->arena, &summary);
    if (invocation->json) {
        print_json(&summary);
        return;
    }
    print_coloured(COLOUR_GREEN, "granted: %s", id.data);
    print_line("Tiers that it covers: %s.", shown(invocation->arena, &summary, "tiers"));
    for (size_t i = 0; i < superseded.count; i++)
        print_line("It takes the place of %s.", superseded.items[i].data);
    size_t left = set_list(&coverage->pending).count - superseded.count;
    if (left)
        print_line("Pending approvals that it does not cover: %zu.", left);
}

static int grant(const Invocation *invocation) {
    if (option_given(invocation, "request") == option_given(invocation, "session"))
        return usage_error(invocation, "give either --request or --session");
    if (option_given(invocation, "max-amount") != option_given(invocation, "currency"))
        return usage_error(invocation, "--max-amount and --currency go together");
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    CLEANUP(coverage_deinit)
    Coverage coverage = {{invocation->arena}, {invocation->arena}, {invocation->arena}};
    set_add(&coverage.tiers, TEXT("require_approval"));
    visit_approvals(&admin, "pending", note_pending, &coverage);
    TextList tiers =
        option_given(invocation, "tiers") ? option_list(invocation, "tiers") : set_list(&coverage.tiers);
    Text id = send_grant(&admin, tiers);
    if (!id.data)
        return admin.status;
    visit_approvals(&admin, "superseded", note_superseded, &coverage);
    print_grant(invocation, id, tiers, &coverage);
    return EXIT_DONE;
}

static void show_scope(Buffer *out, const Value *row, const char *key) {
    buffer_add_text(out, value_get(row, key) ? TEXT("request ") : TEXT("session "));
    show_plain(out, row, value_get(row, key) ? key : "session_id");
}

static void show_or_any(Buffer *out, const Value *row, const char *key) {
    if (value_get(row, key))
        show_plain(out, row, key);
    else
        buffer_add_char(out, '*');
}

static const Field COLUMNS[] = {
    {"ID", "id", show_plain},
    {"STATUS", "status", show_plain, .coloured = true},
    {"FOR", "request_id", show_scope, 44},
    {"TIERS", "tiers", show_plain, 40},
    {"TOOLS", "tools", show_or_any, 32},
    {"AGENTS", "agents", show_or_any, 24},
    {"USES LEFT", "uses_left", show_plain},
    {"AMOUNT LEFT", "amount_left", show_amount, 28},
    {"EXPIRES (UTC)", "expires_at", show_time},
    {0},
};

static int grants(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    const char *status = option_text(invocation, "status");
    if (!status && !option_given(invocation, "all"))
        status = "active";
    group_string(&admin.params, "status", status);
    Listing listing;
    listing_init(&listing, invocation->json ? LISTING_JSON_ARRAY : LISTING_TABLE, COLUMNS);
    admin_visit(&admin, "grants", "after", NULL, listing_add, &listing);
    listing_finish(&listing, !admin.status);
    if (!admin.status && !invocation->json && !listing.count)
        print_line("No grants%s%s.", status ? " are " : "", status ? status : "");
    return admin.status;
}

const Command GRANT_COMMAND = {
    .name = "grant",
    .summary = "Approve a whole request or session, within bounds",
    .details =
        "A tier is the name of a rule or limit that asks for approval, or require_approval. By default\n"
        "a grant covers require_approval and the tiers now pending in its request or session.",
    .options = OPTIONS({"request", OPTION_TEXT, "ID", "The request to approve"},
                       {"session", OPTION_TEXT, "ID", "Or the session"},
                       {"tiers", OPTION_LIST, "PATTERNS", "The tiers that it covers; '*' for any"},
                       {"tools", OPTION_LIST, "PATTERNS", "Only calls of these tools"},
                       {"agents", OPTION_LIST, "PATTERNS", "Only calls by these agents"},
                       {"uses", OPTION_NUMBER, "N", "At most this many calls"},
                       {"max-amount", OPTION_TEXT, "NUMBER", "At most this much in all"},
                       {"currency", OPTION_TEXT, "CODE", "The currency of that"},
                       {"ttl", OPTION_DURATION, "DURATION", "How long it lasts (the policy's valid_for)"},
                       BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = grant,
};

const Command GRANTS_COMMAND = {
    .name = "grants",
    .summary = "List the grants",
    .options = OPTIONS({"status", OPTION_TEXT, "STATUS", "active (the default), used, expired or revoked"},
                       {"all", OPTION_FLAG, NULL, "Whatever their status"}),
    .shared_options = ADMIN_OPTIONS,
    .run = grants,
};
