#include "client/hook/command.h"

#include "client/hook/hook.h"
#include "client/hook/setup.h"

static const Option HOOK_OPTIONS[] = {
    {"wait", OPTION_DURATION, "DURATION", "How long a held call waits for a person; 0s refuses it at once"},
    {"agent", OPTION_TEXT, "ID", "The agent that calls (the host's name)"},
    {"user", OPTION_TEXT, "ID", "The person that it calls for"},
    {"socket", OPTION_TEXT, "PATH", "The agent socket ($CALLWARDEN_SOCKET, or the one in DIR)"},
    {0},
};

#define HOST_COMMAND(word, title)                                                                            \
    (&(const Command){.name = (word),                                                                        \
                      .summary = "The hook that " title " runs",                                             \
                      .details = "It reads one event from standard input.\n"                                 \
                                 "Exit status: 0 go on, 1 a report was lost, 2 blocked.",                    \
                      .shared_options = HOOK_OPTIONS,                                                        \
                      .run = hook_run})

#define PROJECT_OPTIONS                                                                                      \
    OPTIONS({"project", OPTION_FLAG, NULL, "The settings of the project in this folder, not the user's"})

static const Command INSTALL = {
    .name = "install",
    .operands = "HOST",
    .summary = "Add the hook to a coding agent's settings",
    .details = "HOST is claude, codex or gemini. All else in the settings stays as it is. A held call waits\n"
               "9m unless --wait says otherwise.",
    .min_operands = 1,
    .max_operands = 1,
    .options = PROJECT_OPTIONS,
    .shared_options = HOOK_OPTIONS,
    .run = hook_install,
};

static const Command UNINSTALL = {
    .name = "uninstall",
    .operands = "HOST",
    .summary = "Take the hook out of a coding agent's settings",
    .min_operands = 1,
    .max_operands = 1,
    .options = PROJECT_OPTIONS,
    .run = hook_uninstall,
};

static const Command SERVICE = {
    .name = "service",
    .summary = "Write a systemd user unit that keeps the broker running",
    .run = hook_service,
};

static const Command DOCTOR = {
    .name = "doctor",
    .operands = "[HOST]",
    .summary = "Prove that a denied call is blocked, and list what gets past hooks",
    .details = "It runs the command that is in the host's settings, so one denied call is logged.\n"
               "Exit status: 0 all is well, 1 something is wrong.",
    .max_operands = 1,
    .run = hook_doctor,
};

const Command HOOK_COMMAND = {
    .name = "hook",
    .summary = "Guard a coding agent: Claude Code, Codex or Gemini CLI",
    .subcommands =
        (const Command *const[]){&INSTALL, &UNINSTALL, &SERVICE, &DOCTOR,
                                 HOST_COMMAND("claude", "Claude Code"), HOST_COMMAND("codex", "Codex"),
                                 HOST_COMMAND("gemini", "Gemini CLI"), NULL},
};
