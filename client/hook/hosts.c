#include "client/hook/hosts.h"

#define GAPS(...) ((const char *const[]){__VA_ARGS__, NULL})

const Host HOSTS[HOST_COUNT] = {
    {
        .name = "claude",
        .title = "Claude Code",
        .events = {"UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"},
        .turn_key = "prompt_id",
        .folder = ".claude",
        .folder_variable = "CLAUDE_CONFIG_DIR",
        .user_file = "settings.json",
        .project_file = "settings.local.json",
        .has_on_failure = true,
        .timeout_unit = 1000,
        .default_timeout = 600000,
        .next_step = "Restart Claude Code.",
        .gaps = GAPS("Commands that you type after `!`, and files that you mention with `@`",
                     "Any session whose settings have `disableAllHooks`"),
    },
    {
        .name = "codex",
        .title = "Codex",
        .events = {"UserPromptSubmit", "PreToolUse", "PostToolUse"},
        .turn_key = "turn_id",
        .subagents_have_own_turns = true,
        .folder = ".codex",
        .folder_variable = "CODEX_HOME",
        .user_file = "hooks.json",
        .project_file = "hooks.json",
        .has_on_failure = true,
        .timeout_unit = 1000,
        .default_timeout = 600000,
        .next_step =
            "Start Codex and trust the new hooks in /hooks: until then it skips them without a word.",
        .gaps = GAPS(
            "Everything, until you have trusted the hooks in /hooks, and the project if they are its own",
            "Text that the model types into a command that is still running (`write_stdin`)",
            "Web searches, which the model's provider runs"),
    },
    {
        .name = "gemini",
        .title = "Gemini CLI",
        .events = {"BeforeAgent", "BeforeTool", "AfterTool"},
        .result_key = "llmContent",
        .folder = ".gemini",
        .home_variable = "GEMINI_CLI_HOME",
        .user_file = "settings.json",
        .project_file = "settings.json",
        .allows_comments = true,
        .timeout_unit = 1,
        .default_timeout = 60000,
        .next_step = "Restart Gemini CLI.",
        .gaps = GAPS("Commands that you type after `!`, and files that you mention with `@`",
                     "Any session whose settings turn hooks off, and a project's hooks in a folder that is "
                     "not trusted"),
    },
};

const Host *host_named(const char *name) {
    for (const Host *host = HOSTS; host < HOSTS + HOST_COUNT; host++)
        if (strcmp(host->name, name) == 0)
            return host;
    return NULL;
}

Millis host_default_wait(const Host *host) {
    Millis longest = host->default_timeout - HOOK_GRACE_MS - 2000;
    return longest < USUAL_WAIT_MS ? longest : USUAL_WAIT_MS;
}
