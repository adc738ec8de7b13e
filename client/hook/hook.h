/* One run of a hook: a host's event comes in on standard input, and the exit status answers it. */
#pragma once

#include "client/c/values.h"
#include "client/hook/hosts.h"
#include "proto/cli/command.h"

/*
 * Status 2 with a reason on standard error is the one answer that blocks in every host. Silence lets it go
 * on.
 */
typedef enum HookStatus {
    HOOK_SILENT,
    HOOK_WARNING,
    HOOK_BLOCK,
} HookStatus;

typedef struct Hook {
    const Invocation *invocation;
    const Host *host;
    Arena *arena;
    callwarden_client *broker;
    Millis wait;

    Text input;
    HookEvent event;
    Text session; /* these two end in NUL */
    Text request;
} Hook;

int hook_run(const Invocation *invocation);

/* A string of the input, ending in NUL. Absent if it is missing, empty or holds a NUL of its own. */
Text hook_text(const Hook *hook, const char *key);
/* The key of the notes on the tool call in the input, which is the same before and after it. */
const char *hook_call_key(const Hook *hook);
/* The key of the note that says when the host last ran a hook. */
const char *hook_last_run_key(const Host *host, Arena *arena);

HookStatus hook_check(Hook *hook);
HookStatus hook_report_outcome(Hook *hook);
HookStatus hook_report_prompt(Hook *hook);
