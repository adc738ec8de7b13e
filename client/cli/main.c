#include "client/cli/commands.h"
#include "client/console/ui.h"
#include "client/hook/command.h"
#include "client/mcp/command.h"
#include "proto/base/system.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

/*
 * Whatever needs SQLite, the policy engine or libcurl lives in another executable, so that this one starts
 * fast.
 */
static int hand_over(const Invocation *invocation, const char *program) {
    CLEANUP(memory_release) char *self = system_own_path();
    if (!self) {
        print_error("cannot find its own executable: %s", strerror(errno));
        return EXIT_COULD_NOT_ASK;
    }
    const char *path = text_format(invocation->arena, "%s/%s", dirname(self), program).data;
    execv(path, invocation->argv);
    print_error("cannot run %s: %s", path, strerror(errno));
    return EXIT_COULD_NOT_ASK;
}

static int run_broker(const Invocation *invocation) {
    return hand_over(invocation, "callwarden-broker");
}

static int run_notifier(const Invocation *invocation) {
    return hand_over(invocation, "callwarden-notify");
}

static const Command NOTIFY_COMMAND = {
    .name = "notify",
    .summary = "Tell approvers when a call waits: by webhook, Slack or ntfy",
    .unparsed = true,
    .run = run_notifier,
};

#define HEADING(title) (&(const Command){.summary = (title)})
#define HANDED_OVER(word, line)                                                                              \
    (&(const Command){.name = (word), .summary = (line), .unparsed = true, .run = run_broker})

static const Command *const COMMANDS[] = {
    HEADING("For workers"),
    &CHECK_COMMAND,
    &RUN_COMMAND,
    &OBSERVE_COMMAND,
    &MCP_COMMAND,
    &HOOK_COMMAND,

    HEADING("For approvers"),
    &APPROVALS_COMMAND,
    &APPROVE_COMMAND,
    &REJECT_COMMAND,
    &GRANT_COMMAND,
    &GRANTS_COMMAND,
    &REVOKE_COMMAND,
    &UI_COMMAND,
    &NOTIFY_COMMAND,

    HEADING("For auditors"),
    &AUDIT_COMMAND,
    &METRICS_COMMAND,
    HANDED_OVER("sql", "Query the audit trail, counts, approvals and grants"),
    HANDED_OVER("verify", "Prove that the audit trail has not been altered"),
    HANDED_OVER("backup", "Copy the store, even while the broker runs"),

    HEADING("For operators"),
    &INIT_COMMAND,
    HANDED_OVER("serve", "Run the broker"),
    &STATUS_COMMAND,
    &RELOAD_COMMAND,
    &PAUSE_COMMAND,
    &RESUME_COMMAND,
    &ERASE_COMMAND,
    &LIMITS_COMMAND,
    &AGENTS_COMMAND,
    HANDED_OVER("policy", "Check, test, replay or suggest a policy file"),
    HANDED_OVER("migrate", "Move the store to another database"),
    NULL,
};

static int print_version(const Invocation *invocation) {
    if (!option_given(invocation, "version"))
        return usage_error(invocation, "expected a command");
    print_line("callwarden %s", CALLWARDEN_VERSION);
    return EXIT_DONE;
}

static const Command ROOT = {
    .name = "callwarden",
    .summary = "A policy broker for the tools that AI agents call",
    .details = "Exit status: 0 done or allowed, 1 denied or found wrong, 2 usage, 3 needs approval,\n"
               "4 could not ask.",
    .options = OPTIONS({"version", OPTION_FLAG, NULL, "Print the version"}),
    .run = print_version,
    .subcommands = COMMANDS,
};

int main(int argc, char **argv) {
    return command_main(&ROOT, argc, argv);
}
