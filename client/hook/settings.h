/* Our hooks in a host's settings: {"hooks": {EVENT: [{"hooks": [HANDLER, ...]}, ...]}}. */
#pragma once

#include "client/hook/hosts.h"
#include "client/hook/json_file.h"

/* The user's own file, or the one of the project in the working folder. */
const char *settings_path(const Host *host, bool of_project, Arena *arena);

typedef struct Handler {
    Text groups; /* of its event */
    Text group;
    Text json;
} Handler;

/* Finds the first handler of an event whose command is this host's hook, however it was put there. */
bool settings_find(const JsonFile *file, const Host *host, HookEvent event, Handler *found, Arena *arena);
/* Returns whether there were any. What they leave empty goes too. */
bool settings_remove_hooks(JsonFile *file, const Host *host, Arena *arena);
/* `command` runs the hook. The host's timeout is set a little above `wait` and HOOK_GRACE_MS together. */
bool settings_add_hooks(JsonFile *file, const Host *host, const char *command, Millis wait, Arena *arena,
                        Fault *fault);
