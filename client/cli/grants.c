#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"

/* Distinct tiers, in the order in which they were found. */
typedef struct TierSet {
    Arena *arena;
    Buffer items;
} TierSet;

static TextList set_list(const TierSet *set) {
    return (TextList){(const Text *)set->items.data, set->items.size / sizeof(Text)};
}

static void set_add(TierSet *set, Text tier) {
    if (!text_list_has(set_list(set), tier)) {
        Text copy = text_copy(set->arena, tier);
        buffer_add(&set->items, &copy, sizeof copy);
    }
}

static void set_deinit(TierSet *set) {
    buffer_deinit(&set->items);
}

static bool note_tiers(void *set, const Value *approval) {
    const Value *tiers = value_get(approval, "tiers");
    for (size_t i = 0; i < value_count(tiers); i++)
        set_add(set, value_text(value_at(tiers, i)));
    return true;
}

static Group *scope_params(Admin *admin) {
    Group *params = admin_params(admin);
    param_text(admin, "request_id", "request");
    param_text(admin, "session_id", "session");
    return params;
}

static TextList choose_tiers(Admin *admin, TierSet *pending) {
    if (option_given(admin->invocation, "tiers"))
        return option_list(admin->invocation, "tiers");
    set_add(pending, TEXT("require_approval"));
    group_string(scope_params(admin), "status", "pending");
    admin_visit(admin, "approvals", "after", NULL, note_tiers, pending);
    return set_list(pending);
}

static const Value *send_grant(Admin *admin, TextList tiers) {
    Group *params = scope_params(admin);
    pack_texts(group_key(params, "tiers"), tiers);
    group_bool(params, "dry_run", option_given(admin->invocation, "dry-run"));
    param_list(admin, "tools", "tools");
    param_list(admin, "agents", "agents");
    param_number(admin, "uses", "uses");
    param_text(admin, "max_amount", "max-amount");
    param_text(admin, "currency", "currency");
    param_number(admin, "ttl_ms", "ttl");
    param_text(admin, "by", "by");
    param_text(admin, "note", "note");
    return admin_ask(admin, "grant");
}

/* The broker's result, with the tiers that were asked for. */
static Value summarize(const Value *result, TextList tiers, Arena *arena) {
    static const char *const COPIED[] = {"id", "left_waiting", "forecast", "partial", "warnings"};
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Group members = group_begin_map(&packed);
    pack_texts(group_key(&members, "tiers"), tiers);
    group_value(&members, "superseded", value_get(result, "releases"));
    for (size_t i = 0; i < COUNT_OF(COPIED); i++)
        group_value(&members, COPIED[i], value_get(result, COPIED[i]));
    group_end(&members);
    Value summary;
    value_decode(text_copy(arena, buffer_text(&packed)), arena, &summary);
    return summary;
}

static void print_forecast(Arena *arena, const Value *call) {
    const char *verb = value_is_true(value_get(call, "uncertain")) ? "may" : "would";
    if (value_get(call, "code"))
        print_coloured(COLOUR_YELLOW, "%s %s still not run: %s", shown(arena, call, "id"), verb,
                       shown(arena, call, "reason"));
    else
        print_line("%s %s run.", shown(arena, call, "id"), verb);
}

static void print_grant(Arena *arena, const Value *summary) {
    const Value *superseded = value_get(summary, "superseded"), *forecast = value_get(summary, "forecast");
    const Value *warnings = value_get(summary, "warnings");
    if (forecast)
        print_line("Nothing was granted [dry run].");
    else
        print_coloured(COLOUR_GREEN, "granted: %s", shown(arena, summary, "id"));
    print_line("Tiers that it covers: %s.", shown(arena, summary, "tiers"));
    for (size_t i = 0; !forecast && i < value_count(superseded); i++)
        print_line("It takes the place of %.*s.", TEXT_ARGS(value_text(value_at(superseded, i))));
    for (size_t i = 0; forecast && i < value_count(forecast); i++)
        print_forecast(arena, value_at(forecast, i));
    if (value_integer(value_get(summary, "left_waiting")))
        print_line("Pending approvals that it does not cover: %s.", shown(arena, summary, "left_waiting"));
    if (value_is_true(value_get(summary, "partial")))
        print_line("More calls wait than are listed here.");
    for (size_t i = 0; i < value_count(warnings); i++)
        print_coloured(COLOUR_YELLOW, "%.*s", TEXT_ARGS(value_text(value_at(warnings, i))));
}

static int grant(const Invocation *invocation) {
    if (option_given(invocation, "request") == option_given(invocation, "session"))
        return usage_error(invocation, "give either --request or --session");
    if (option_given(invocation, "max-amount") != option_given(invocation, "currency"))
        return usage_error(invocation, "--max-amount and --currency go together");
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    CLEANUP(set_deinit) TierSet pending = {invocation->arena};
    TextList tiers = choose_tiers(&admin, &pending);
    const Value *result = send_grant(&admin, tiers);
    if (!result)
        return admin.status;
    Value summary = summarize(result, tiers, invocation->arena);
    if (invocation->json)
        print_json(&summary);
    else
        print_grant(invocation->arena, &summary);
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
    {"GRANTED BY", "granted_by", show_plain, 24},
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
                       {"dry-run", OPTION_FLAG, NULL, "Only say which waiting calls would run"}, BY_OPTION,
                       NOTE_OPTION),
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
