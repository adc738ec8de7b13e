/* The coding agents that can be hooked, and all that differs between them. */
#pragma once

#include "proto/base/timestamp.h"

typedef enum HookEvent {
    HOOK_PROMPT,
    HOOK_BEFORE_TOOL,
    HOOK_AFTER_TOOL,
    HOOK_AFTER_FAILURE,
    HOOK_EVENT_COUNT,
} HookEvent;

enum {
    /* A hook ends at most this long after its wait, whatever happens. */
    HOOK_GRACE_MS = 8000,
    /* With the grace, this is less than the ten minutes that most hosts give a hook. */
    USUAL_WAIT_MS = 9 * 60 * 1000,
};

typedef struct Host {
    const char *name;
    const char *title;
    const char *events[HOOK_EVENT_COUNT]; /* NULL for one that it lacks */
    const char *turn_key;                 /* NULL if its input names no turn */
    bool subagents_have_own_turns;
    const char *result_key; /* the part of `tool_response` that the model reads, or NULL for all */

    const char *folder;          /* of its settings, in the home folder and in a project */
    const char *folder_variable; /* names the user's folder, or NULL */
    const char *home_variable;   /* stands in for $HOME, or NULL */
    const char *user_file;
    const char *project_file;
    bool allows_comments;
    bool has_on_failure;
    Millis timeout_unit;
    Millis default_timeout;

    const char *next_step;   /* after installing */
    const char *const *gaps; /* what it lets past hooks; ends with NULL */
} Host;

enum {
    HOST_COUNT = 3
};

extern const Host HOSTS[HOST_COUNT];

/* NULL if there is none. */
const Host *host_named(const char *name);
/* How long a hook waits for a person unless it is told. It ends before the host's default timeout. */
Millis host_default_wait(const Host *host);
