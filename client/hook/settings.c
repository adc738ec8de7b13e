#include "client/hook/settings.h"

#include "client/common/folders.h"
#include "client/common/span.h"
#include "proto/base/paths.h"
#include "proto/wire/json.h"

#include <inttypes.h>

/* Blocks the call even if the hook could not start, or was killed. Any shell can read it. */
#define OR_BLOCK " || sh -c 'echo callwarden blocked this call. >&2; exit 2'"

enum {
    /* How much longer the host waits than the hook can take. */
    MARGIN_MS = 22000
};

static const char *variable(const char *name) {
    return name ? environment_value(name) : NULL;
}

const char *settings_path(const Host *host, bool of_project, Arena *arena) {
    if (of_project)
        return text_format(arena, "%s/%s", host->folder, host->project_file).data;
    if (variable(host->folder_variable))
        return text_format(arena, "%s/%s", variable(host->folder_variable), host->user_file).data;
    Text home = text_or(text_of(variable(host->home_variable)), text_of(home_folder(arena)));
    return text_format(arena, "%.*s/%s/%s", TEXT_ARGS(home), host->folder, host->user_file).data;
}

static Text hooks_of(const JsonFile *file) {
    return span_get(json_file_root(file), "hooks");
}

static bool is_ours(Text handler, const Host *host, Arena *arena) {
    const char *command = text_copy(arena, value_text(span_decode(span_get(handler, "command"), arena))).data;
    const char *program = command ? strstr(command, "callwarden") : NULL;
    return program && strstr(program, text_format(arena, " hook %s", host->name).data);
}

bool settings_find(const JsonFile *file, const Host *host, HookEvent event, Handler *found, Arena *arena) {
    Text groups = host->events[event] ? span_get(hooks_of(file), host->events[event]) : NO_TEXT;
    for (SpanWalk group = span_items(groups); span_next(&group);)
        for (SpanWalk handler = span_items(span_get(group.value, "hooks")); span_next(&handler);)
            if (is_ours(handler.value, host, arena)) {
                *found = (Handler){groups, group.value, handler.value};
                return true;
            }
    return false;
}

static bool holds_one(SpanWalk walk) {
    return span_next(&walk) && !span_next(&walk);
}

/* Removes the largest part that holds nothing else. */
static void remove_handler(JsonFile *file, const Handler *handler) {
    Text handlers = span_get(handler->group, "hooks"), hooks = hooks_of(file);
    if (!holds_one(span_items(handlers)))
        json_file_remove(file, handlers, handler->json);
    else if (!holds_one(span_items(handler->groups)))
        json_file_remove(file, handler->groups, handler->group);
    else if (!holds_one(span_members(hooks)))
        json_file_remove(file, hooks, handler->groups);
    else
        json_file_remove(file, json_file_root(file), hooks);
}

bool settings_remove_hooks(JsonFile *file, const Host *host, Arena *arena) {
    bool were_any = false;
    for (HookEvent event = 0; event < HOOK_EVENT_COUNT; event++)
        for (Handler handler; settings_find(file, host, event, &handler, arena); were_any = true)
            remove_handler(file, &handler);
    return were_any;
}

static const char *group_for(const Host *host, HookEvent event, const char *command, Millis wait,
                             Arena *arena) {
    bool guards = event == HOOK_BEFORE_TOOL;
    CLEANUP(buffer_deinit) Buffer lines = {0};
    buffer_format(&lines, "{\n\t\"hooks\": [\n\t\t{\n\t\t\t\"type\": \"command\",\n\t\t\t\"command\": ");
    text_to_json(&lines, text_format(arena, "%s%s", command, guards ? OR_BLOCK : ""));
    if (guards)
        buffer_format(&lines, ",\n\t\t\t\"timeout\": %" PRId64 "%s",
                      (wait + HOOK_GRACE_MS + MARGIN_MS) / host->timeout_unit,
                      host->has_on_failure ? ",\n\t\t\t\"onFailure\": \"block\"" : "");
    buffer_format(&lines, "\n\t\t}\n\t]\n}");
    return text_copy(arena, buffer_text(&lines)).data;
}

bool settings_add_hooks(JsonFile *file, const Host *host, const char *command, Millis wait, Arena *arena,
                        Fault *fault) {
    if (!hooks_of(file).data)
        json_file_append(file, json_file_root(file), "\"hooks\": {}");
    if (hooks_of(file).data[0] != '{')
        return FAIL(fault, FAULT_INVALID_PARAMS, "%s: `hooks` is not an object", file->path);
    for (HookEvent event = 0; event < HOOK_EVENT_COUNT && host->events[event]; event++) {
        const char *name = host->events[event];
        if (!span_get(hooks_of(file), name).data)
            json_file_append(file, hooks_of(file), text_format(arena, "\"%s\": []", name).data);
        Text groups = span_get(hooks_of(file), name);
        if (groups.data[0] != '[')
            return FAIL(fault, FAULT_INVALID_PARAMS, "%s: `hooks.%s` is not a list", file->path, name);
        json_file_append(file, groups, group_for(host, event, command, wait, arena));
    }
    return true;
}
