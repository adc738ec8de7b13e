#include "client/hook/command.h"

#include "client/hook/hook.h"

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

const Command HOOK_COMMAND = {
    .name = "hook",
    .summary = "Guard a coding agent: Claude Code, Codex or Gemini CLI",
    .subcommands =
        (const Command *const[]){HOST_COMMAND("claude", "Claude Code"), HOST_COMMAND("codex", "Codex"),
                                 HOST_COMMAND("gemini", "Gemini CLI"), NULL},
};
