/* Agents that are added at run time. */
#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"
#include "proto/wire/json.h"

static void show_permissions(Buffer *out, const Value *row, const char *key) {
    const Value *permissions = value_get(row, key);
    for (size_t i = 0; i < value_count(permissions); i++) {
        if (i)
            buffer_add_text(out, TEXT("; "));
        show_plain(out, value_at(permissions, i), "actions");
        buffer_add_char(out, ' ');
        show_plain(out, value_at(permissions, i), "resource");
    }
}

static const Field FIELDS[] = {
    {"ID", "id", show_plain},
    {"STATUS", "status", show_plain, .coloured = true},
    {"NAME", "name", show_plain, 24},
    {"OWNER", "owner", show_plain, 24},
    {"EXPIRES (UTC)", "expires_at", show_time},
    {"PERMISSIONS", "permissions", show_permissions},
    {0},
};

static int list(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    param_text(&admin, "owner", "owner");
    param_text(&admin, "status", "status");
    Listing listing;
    listing_init(&listing, invocation->json ? LISTING_JSON_ARRAY : LISTING_TABLE, FIELDS);
    admin_visit(&admin, "agents", "after", NULL, listing_add, &listing);
    listing_finish(&listing, !admin.status);
    if (!admin.status && !listing.count && !invocation->json)
        print_error("no agents; 'callwarden agents add' adds one beside those of the policy file");
    return admin.status;
}

static int change(Admin *admin, const char *method, const char *done) {
    const Invocation *invocation = admin->invocation;
    group_string(&admin->params, "id", invocation->operands[0]);
    param_text(admin, "by", "by");
    param_text(admin, "note", "note");
    const Value *agent = admin_ask(admin, method);
    if (agent && invocation->json)
        print_json(agent);
    else if (agent)
        print_line("%s: %s", done, shown(invocation->arena, agent, "id"));
    return admin->status;
}

static void pack_permission(Buffer *out, Text resource, TextList actions) {
    Group permission = group_begin_map(out);
    group_text(&permission, "resource", resource);
    if (actions.count)
        pack_texts(group_key(&permission, "actions"), actions);
    group_end(&permission);
}

static int add(const Invocation *invocation) {
    TextList tools = option_list(invocation, "tools"), resources = option_list(invocation, "resources");
    const char *json = option_text(invocation, "permissions");
    Value more = {.type = MSGPACK_OBJECT_ARRAY};
    Fault fault;
    if (!option_given(invocation, "owner"))
        return usage_error(invocation, "--owner is required");
    if (!tools.count && !resources.count && !json)
        return usage_error(invocation, "say what it may do, with --tools, --resources or --permissions");
    if (option_given(invocation, "actions") && !resources.count)
        return usage_error(invocation, "--actions needs --resources");
    if (json && !(value_from_json(text_of(json), invocation->arena, &more, &fault) &&
                  value_is(&more, MSGPACK_OBJECT_ARRAY)))
        return usage_error(
            invocation,
            "--permissions must be JSON such as [{\"resource\": \"doc:*\", \"actions\": [\"read\"]}]");

    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    param_text(&admin, "owner", "owner");
    param_text(&admin, "name", "name");
    param_number(&admin, "ttl_ms", "for");
    Buffer *out = group_key(&admin.params, "permissions");
    pack_array(out, tools.count + resources.count + value_count(&more));
    for (size_t i = 0; i < tools.count; i++)
        pack_permission(out, text_format(invocation->arena, "tool:%s", tools.items[i].data), (TextList){0});
    for (size_t i = 0; i < resources.count; i++)
        pack_permission(out, resources.items[i], option_list(invocation, "actions"));
    for (size_t i = 0; i < value_count(&more); i++)
        pack_value(out, value_at(&more, i));
    return change(&admin, "add_agent", "added");
}

static int revoke_agent(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    return change(&admin, "revoke_agent", "revoked");
}

static const Option LIST_OPTIONS[] = {
    {"owner", OPTION_TEXT, "USER", "Only this user's agents"},
    {"status", OPTION_TEXT, "STATUS", "Only those that are active, revoked or expired"},
    {0},
};

static const Command LIST_COMMAND = {
    .name = "list",
    .summary = "List them, as 'callwarden agents' alone does",
    .options = LIST_OPTIONS,
    .shared_options = ADMIN_OPTIONS,
    .run = list,
};

static const Command ADD_COMMAND = {
    .name = "add",
    .operands = "[ID]",
    .summary = "Add an agent, with its owner and permissions",
    .details = "ID is the agent_id that its calls will carry; without it, the broker makes one up.",
    .max_operands = 1,
    .options =
        OPTIONS({"owner", OPTION_TEXT, "USER", "Whom it acts for"},
                {"name", OPTION_TEXT, "TEXT", "What people call it"},
                {"tools", OPTION_LIST, "PATTERNS", "The tools that it may run"},
                {"resources", OPTION_LIST, "PATTERNS", "Other resources that it may act on"},
                {"actions", OPTION_LIST, "PATTERNS", "What it may do to those resources (execute)"},
                {"permissions", OPTION_TEXT, "JSON", "A list of {resource, actions}, for any other mix"},
                {"for", OPTION_DURATION, "DURATION", "How long it lasts; by default, until it is revoked"},
                BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = add,
};

static const Command REVOKE_AGENT_COMMAND = {
    .name = "revoke",
    .operands = "ID",
    .summary = "Refuse an agent's calls for good",
    .details = "Its id cannot be used again. 'callwarden pause --agent ID' stops it for a while.",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = revoke_agent,
};

const Command AGENTS_COMMAND = {
    .name = "agents",
    .operands = "[COMMAND]",
    .summary = "List, add or revoke agents without editing the policy",
    .options = LIST_OPTIONS,
    .shared_options = ADMIN_OPTIONS,
    .run = list,
    .subcommands = (const Command *const[]){&LIST_COMMAND, &ADD_COMMAND, &REVOKE_AGENT_COMMAND, NULL},
};
