/*
 * A policy less what nobody used: entries of `allow`, permissions, and actions within a permission. The file
 * is edited as text, so that its comments and layout stay. All three are items of lists, and libyaml tells
 * where each item starts and ends.
 */
#include "broker/commands/policy/command.h"
#include "broker/commands/policy/suggest.h"
#include "broker/policy/match/pattern.h"
#include "broker/store/traffic.h"
#include "proto/cli/terminal.h"

#include <yaml.h>

typedef struct Usage {
    const Policy *policy;
    bool *allow;    /* for each pattern */
    bool **actions; /* for each permission, NULL if it was not used; or else for each of its actions */
} Usage;

typedef struct Editor {
    Suggestion *suggestion;
    Text source;
    yaml_document_t document;
    size_t *offsets; /* of each character, which is what libyaml counts */
    bool *dropped;   /* for each byte */
    bool *emptied;   /* for each byte: an empty list goes after it */
    int64_t count;
} Editor;

static void mark_first(bool *used, TextList patterns, Text name) {
    for (size_t i = 0; i < patterns.count; i++)
        if (pattern_permits(patterns.items[i], name)) {
            used[i] = true;
            return;
        }
}

static bool read_usage(const Suggestion *suggestion, Usage *usage) {
    const Policy *policy = usage->policy;
    bool saw_calls = false;
    CLEANUP(rows_deinit) Rows rows = store_activities(suggestion->history, suggestion->after, false);
    for (Activity did; rows_next_activity(&rows, &did); saw_calls = true) {
        mark_first(usage->allow, policy->allow, did.tool);
        Call call = {
            .agent_id = did.agent_id, .action = did.action, .resource = did.resource, .uid = (uid_t)did.uid};
        const Permission *permission = policy_find_permission(policy, &call);
        if (!permission)
            continue;
        bool **actions = &usage->actions[permission - policy->permissions];
        if (!*actions)
            *actions = arena_new(suggestion->arena, permission->actions.count * sizeof(bool));
        mark_first(*actions, permission->actions, did.action);
    }
    return saw_calls;
}

static yaml_node_t *node_at(Editor *editor, int index) {
    return yaml_document_get_node(&editor->document, index);
}

static const yaml_node_pair_t *find_pair(Editor *editor, const yaml_node_t *map, const char *key) {
    if (!map || map->type != YAML_MAPPING_NODE)
        return NULL;
    for (yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top; pair++)
        if (strcmp((const char *)node_at(editor, pair->key)->data.scalar.value, key) == 0)
            return pair;
    return NULL;
}

static yaml_node_t *value_of(Editor *editor, const yaml_node_pair_t *pair) {
    return pair ? node_at(editor, pair->value) : NULL;
}

/* 0 for one value in place of a list. */
static size_t length_of(const yaml_node_t *list) {
    return list && list->type == YAML_SEQUENCE_NODE
               ? (size_t)(list->data.sequence.items.top - list->data.sequence.items.start)
               : 0;
}

static yaml_node_t *item_at(Editor *editor, const yaml_node_t *list, size_t index) {
    return node_at(editor, list->data.sequence.items.start[index]);
}

/* libyaml ends a block where the next thing starts, which is past the comments of that. */
static size_t end_of(Editor *editor, const yaml_node_t *node) {
    if (node->type == YAML_MAPPING_NODE && node->data.mapping.style == YAML_BLOCK_MAPPING_STYLE)
        return end_of(editor, value_of(editor, node->data.mapping.pairs.top - 1));
    if (node->type == YAML_SEQUENCE_NODE && node->data.sequence.style == YAML_BLOCK_SEQUENCE_STYLE)
        return end_of(editor, item_at(editor, node, length_of(node) - 1));
    return editor->offsets[node->end_mark.index];
}

/* The first such character from there on that is not in a comment. There are no scalars on the way. */
static size_t skip_to(const Editor *editor, size_t at, const char *wanted) {
    for (bool in_comment = false; at < editor->source.size; at++) {
        char c = editor->source.data[at];
        in_comment = c != '\n' && (in_comment || c == '#');
        if (!in_comment && strchr(wanted, c))
            break;
    }
    return at;
}

static void drop(Editor *editor, size_t from, size_t to) {
    memset(editor->dropped + from, true, to - from);
}

/* Drops the lines from the item's dash to its end. */
static void drop_block_item(Editor *editor, const yaml_node_t *list, size_t index) {
    const char *text = editor->source.data;
    size_t from = skip_to(editor,
                          index ? end_of(editor, item_at(editor, list, index - 1))
                                : editor->offsets[list->start_mark.index],
                          "-");
    size_t to = end_of(editor, item_at(editor, list, index));
    while (from && text[from - 1] == ' ')
        from--;
    while (to < editor->source.size && text[to - 1] != '\n')
        to++;
    drop(editor, from, to);
}

/* Drops the item with the comma after it, or else with the comma after the last item that stays. */
static void drop_flow_item(Editor *editor, const yaml_node_t *list, size_t index, const yaml_node_t *kept) {
    const yaml_node_t *item = item_at(editor, list, index);
    size_t from = editor->offsets[item->start_mark.index], next = skip_to(editor, end_of(editor, item), ",]");
    if (editor->source.data[next] == ',') {
        drop(editor, from, next + 1 + strspn(editor->source.data + next + 1, " "));
        return;
    }
    drop(editor, from, end_of(editor, item));
    if (kept) {
        size_t comma = skip_to(editor, end_of(editor, kept), ",");
        drop(editor, comma,
             comma + 1 + (editor->source.data[comma + 1] == ' ' && editor->dropped[comma + 2]));
    }
}

static void trim_list(Editor *editor, const yaml_node_pair_t *pair, const bool *used) {
    const yaml_node_t *list = value_of(editor, pair), *kept = NULL;
    size_t length = length_of(list);
    bool is_block = length && list->data.sequence.style == YAML_BLOCK_SEQUENCE_STYLE;
    for (size_t i = 0; i < length; i++) {
        editor->count += !used[i];
        if (used[i])
            kept = item_at(editor, list, i);
        else if (is_block)
            drop_block_item(editor, list, i);
        else
            drop_flow_item(editor, list, i, kept);
    }
    if (is_block && !kept)
        editor->emptied[skip_to(editor, end_of(editor, node_at(editor, pair->key)), ":")] = true;
}

/* Returns how many permissions the entry has. */
static size_t trim_agent(Editor *editor, const yaml_node_t *entry, bool *const *actions) {
    const yaml_node_pair_t *permissions = find_pair(editor, entry, "permissions");
    size_t count = length_of(value_of(editor, permissions));
    bool *used = arena_new(editor->suggestion->arena, count * sizeof *used);
    for (size_t i = 0; i < count; i++)
        if ((used[i] = actions[i]))
            trim_list(editor, find_pair(editor, item_at(editor, value_of(editor, permissions), i), "actions"),
                      actions[i]);
    trim_list(editor, permissions, used);
    return count;
}

static void trim_policy(Editor *editor, const Usage *usage) {
    const yaml_node_t *root = yaml_document_get_root_node(&editor->document);
    /* An empty `allow` is an error. */
    if (memchr(usage->allow, true, usage->policy->allow.count))
        trim_list(editor, find_pair(editor, root, "allow"), usage->allow);
    const yaml_node_t *agents = value_of(editor, find_pair(editor, root, "agents"));
    if (!agents || agents->type != YAML_MAPPING_NODE)
        return;
    bool *const *actions = usage->actions;
    for (yaml_node_pair_t *pair = agents->data.mapping.pairs.start; pair < agents->data.mapping.pairs.top;
         pair++)
        actions += trim_agent(editor, value_of(editor, pair), actions);
}

/*
 * libyaml trips over tabs, and over a ? or : that starts a plain value. Only places matter here, so others
 * stand in.
 */
static char stand_in(const char *text, size_t at) {
    if (text[at] == '\t')
        return ' ';
    if ((text[at] != '?' && text[at] != ':') || strchr(" \t\n", text[at + 1]))
        return text[at];
    size_t before = at;
    while (before && strchr(" \t\n", text[before - 1]))
        before--;
    return (char)(before && strchr("[,", text[before - 1]) ? '_' : text[at]);
}

/* Finds where each character starts, and parses the text. */
static bool open_editor(Editor *editor) {
    Arena *arena = editor->suggestion->arena;
    Text source = editor->source;
    char *blanked = arena_new(arena, source.size + 1);
    size_t characters = 0;
    editor->offsets = arena_new(arena, (source.size + 1) * sizeof *editor->offsets);
    editor->dropped = arena_new(arena, source.size + 2);
    editor->emptied = arena_new(arena, source.size + 1);
    for (size_t i = 0; i <= source.size; i++) {
        blanked[i] = stand_in(source.data, i);
        if ((source.data[i] & 0xc0) != 0x80)
            editor->offsets[characters++] = i;
    }
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)blanked, source.size);
    bool is_loaded = yaml_parser_load(&parser, &editor->document);
    yaml_parser_delete(&parser);
    return is_loaded;
}

bool suggest_trimmed(Suggestion *suggestion, const Policy *policy, Fault *fault) {
    Arena *arena = suggestion->arena;
    Usage usage = {policy, arena_new(arena, policy->allow.count * sizeof(bool)),
                   arena_new(arena, policy->permission_count * sizeof(bool *))};
    if (!read_usage(suggestion, &usage))
        return false;
    Text source = policy->source, mark = BYTE_ORDER_MARK;
    if (text_starts_with(source, mark))
        source = (Text){source.data + mark.size, source.size - mark.size};
    char *text = arena_new(arena, source.size + 1);
    for (size_t i = 0; i < source.size; i++)
        text[i] = (char)(source.data[i] == '\r' ? '\n' : source.data[i]);
    Editor editor = {suggestion, {text, source.size}};
    if (!open_editor(&editor))
        return FAIL(fault, FAULT_POLICY_INVALID,
                    "cannot edit this file; 'callwarden policy replay FILE' lists what was never used");
    trim_policy(&editor, &usage);
    yaml_document_delete(&editor.document);
    for (size_t i = 0; i < source.size; i++) {
        if (!editor.dropped[i])
            buffer_add_char(&suggestion->yaml, source.data[i]);
        if (editor.emptied[i])
            buffer_add_text(&suggestion->yaml, TEXT(" []"));
    }
    print_error("left out %s that no call used", counted(editor.count, "permission", arena));
    return true;
}
