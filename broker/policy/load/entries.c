/* The `agents` and `tools` sections. */
#include "broker/policy/load/load.h"
#include "proto/wire/limits.h"

#include <pwd.h>
#include <stdlib.h>

enum {
    /* In the whole file, which bounds what merging them can cost a call. */
    MAX_LEAVES = 1000,
    MAX_IGNORED_ARGS = 32,
    MAX_UID_DIGITS = 9,
};

Words AGENT_KEYS = {"os_users", "permissions", NULL};
Words PERMISSION_KEYS = {"resource", "actions", NULL};
Words TOOL_KEYS = {"amount_arg", "currency_arg",  "currency",    "data_class", "irreversible",
                   "leaves",     "ignore_args",   "command_arg", "patch_arg",  "reads_arg",
                   "writes_arg", "directory_arg", NULL};

/* A policy is often checked on another machine than it runs on, so an unknown user is no error. */
static bool find_user(Document *document, const Node *node, uid_t *uid) {
    if (node->kind == NODE_NUMBER) {
        int64_t number = node_count(document, node, 0);
        if (number >= (uid_t)-1)
            node_reject(document, node, "a user's name or uid");
        *uid = (uid_t)number;
        return true;
    }
    Text name = node_name(document, node);
    const struct passwd *user = name.data ? getpwnam(name.data) : NULL;
    bool is_quoted_uid =
        name.data && name.size && name.size <= MAX_UID_DIGITS && strspn(name.data, "0123456789") == name.size;
    if (user || is_quoted_uid)
        *uid = user ? user->pw_uid : (uid_t)strtoul(name.data, NULL, 10);
    else
        document_warn(document, node->line, "this machine has no OS user %s", document_quote(document, name));
    return user || is_quoted_uid;
}

const uid_t *load_os_users(Document *document, const Node *node, size_t *count) {
    node_refuse_empty(document, node);
    Nodes users = node_one_or_more(document, node);
    uid_t *uids = arena_new(document->results, users.count * sizeof *uids);
    *count = 0;
    for (size_t i = 0; i < users.count; i++)
        *count += find_user(document, &users.items[i], &uids[*count]);
    return uids;
}

static Permission load_permission(Document *document, const Node *node, Text agent) {
    static const Text EXECUTE = {"execute", sizeof "execute" - 1};
    Permission permission = {.agent = agent, .actions = {&EXECUTE, 1}, .line = node->line};
    node_has_only(document, node, "a permission", PERMISSION_KEYS);
    permission.resource = node_name(document, node_require(document, node, "a permission", "resource"));
    const Node *actions = node_get(node, "actions");
    node_refuse_empty(document, actions);
    if (actions)
        permission.actions = node_texts(document, actions, node_name);
    return permission;
}

static AgentEntry load_agent(Document *document, const Node *node, Buffer *permissions) {
    AgentEntry entry = {.pattern = node_key_name(document, node),
                        .first_permission = permissions->size / sizeof(Permission)};
    node_has_only(document, node, "an agent's entry", AGENT_KEYS);
    entry.os_users = load_os_users(document, node_get(node, "os_users"), &entry.os_user_count);
    entry.has_os_users = node_get(node, "os_users") != NULL;
    Nodes items = node_list(document, node_get(node, "permissions"), MAX_SECTION_ENTRIES);
    for (; entry.permission_count < items.count; entry.permission_count++) {
        Permission permission =
            load_permission(document, &items.items[entry.permission_count], entry.pattern);
        buffer_add(permissions, &permission, sizeof permission);
    }
    return entry;
}

void load_agents(Document *document, const Node *agents, Policy *policy) {
    CLEANUP(buffer_deinit) Buffer permissions = {0};
    Nodes nodes = node_members(document, agents, MAX_SECTION_ENTRIES);
    AgentEntry *entries = arena_new(document->results, nodes.count * sizeof *entries);
    for (size_t i = 0; i < nodes.count; i++)
        entries[i] = load_agent(document, &nodes.items[i], &permissions);
    policy->index->agents = entries;
    policy->index->agent_count = nodes.count;
    policy->permissions = memcpy(arena_new(document->results, permissions.size),
                                 buffer_text(&permissions).data, permissions.size);
    policy->permission_count = permissions.size / sizeof(Permission);
}

/* Reads a plain value, such as a label or a currency. It is not a pattern. */
static Text load_literal(Document *document, const Node *node) {
    Text text = node_name(document, node);
    if (text.size > MAX_ID_BYTES || (text.data && strchr(text.data, '*')))
        node_reject(document, node, "a name of at most 256 bytes, without a *");
    return text;
}

Text load_currency(Document *document, const Node *node) {
    Text currency = load_literal(document, node);
    if (currency.data && strchr(currency.data, ' '))
        node_reject(document, node, "one word, such as USD");
    return currency;
}

Stated load_stated(Document *document, const Node *node) {
    return !node ? UNSTATED : node_boolean(document, node, false) ? STATED_TRUE : STATED_FALSE;
}

ArgumentPath load_argument_path(Document *document, const Node *node, Text text) {
    ArgumentPath path = {0};
    if (!text.data)
        return path;
    if (!argument_path_parse(text, document->results, &path) || strpbrk(text.data, "*[]"))
        document_fail(document, node->line,
                      "%s is not a path to an argument: write names and positions with dots between, as in "
                      "to.address or argv.0",
                      document_quote(document, text));
    return path;
}

static ArgumentPath load_path_in(Document *document, const Node *map, const char *key) {
    const Node *node = node_get(map, key);
    return load_argument_path(document, node, node_id(document, node));
}

static Text load_ignored_name(Document *document, const Node *node) {
    Text name = load_literal(document, node);
    if (name.data && strchr(name.data, '.'))
        node_reject(document, node, "the names of whole arguments, without a dot");
    return name;
}

static ToolEntry load_tool(Document *document, const Node *node) {
    static Words FILE_KEYS = {[COMMAND_ARG] = "command_arg",
                              [PATCH_ARG] = "patch_arg",
                              [READS_ARG] = "reads_arg",
                              [WRITES_ARG] = "writes_arg",
                              [DIRECTORY_ARG] = "directory_arg"};
    ToolEntry entry = {.pattern = node_key_name(document, node), .line = node->line};
    node_has_only(document, node, "a tool's entry", TOOL_KEYS);
    entry.amount_arg = load_path_in(document, node, "amount_arg");
    entry.currency_arg = load_path_in(document, node, "currency_arg");
    entry.currency = load_currency(document, node_get(node, "currency"));
    entry.data_class = load_literal(document, node_get(node, "data_class"));
    entry.irreversible = load_stated(document, node_get(node, "irreversible"));
    entry.leaves = node_texts(document, node_get(node, "leaves"), load_literal);
    entry.ignore_args = node_texts(document, node_get(node, "ignore_args"), load_ignored_name);
    if (entry.ignore_args.count > MAX_IGNORED_ARGS)
        document_fail(document, node->line, "\"ignore_args\" has more than %d names", MAX_IGNORED_ARGS);
    for (FileArgument kind = 0; kind < FILE_ARGUMENT_COUNT; kind++)
        entry.file_arguments[kind] = load_path_in(document, node, FILE_KEYS[kind]);
    return entry;
}

void load_tools(Document *document, const Node *tools, Policy *policy) {
    Nodes nodes = node_members(document, tools, MAX_SECTION_ENTRIES);
    ToolEntry *entries = arena_new(document->results, nodes.count * sizeof *entries);
    for (size_t i = 0, leaves = 0; i < nodes.count; i++) {
        entries[i] = load_tool(document, &nodes.items[i]);
        if ((leaves += entries[i].leaves.count) > MAX_LEAVES)
            document_fail(document, entries[i].line, "the file has more than %d \"leaves\"", MAX_LEAVES);
        if (!document->failed)
            pattern_index_add(&policy->index->tools_by_name, i, entries[i].pattern, document->results);
    }
    policy->index->tools = entries;
    policy->index->tool_count = nodes.count;
}
