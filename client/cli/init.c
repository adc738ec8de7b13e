#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/preset.h"
#include "proto/base/embedded.h"
#include "proto/base/paths.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <unistd.h>

extern const EmbeddedFile STARTER_POLICY[];

/* False, with errno, if the file exists or cannot be written whole. */
static bool write_new(const char *path, Text content) {
    FILE *file = fopen(path, "wxe");
    if (!file)
        return false;
    bool written = fwrite(content.data, 1, content.size, file) == content.size;
    if (fclose(file) == 0 && written)
        return true;
    unlink(path);
    return false;
}

static void print_next_steps(const Invocation *invocation, const char *path) {
    print_line("Wrote %s", path);
    if (invocation->operands[0])
        print_line("Edit it, then start the broker on it with: %s --policy %s",
                   command_hint(invocation, "serve"), shell_word(path, invocation->arena));
    else
        print_line("Edit it, then start the broker with: %s", command_hint(invocation, "serve"));
    if (option_given(invocation, "preset"))
        print_line("Guard an agent here with: %s --project claude|codex|gemini",
                   command_hint(invocation, "hook install"));
}

static int init(const Invocation *invocation) {
    const char *named = invocation->operands[0];
    if (named && !*named)
        return usage_error(invocation, "FILE is empty");
    const char *preset = option_text(invocation, "preset");
    if (preset && strcmp(preset, "coding-agent") != 0)
        return usage_error(invocation, "there is no preset %s: the one preset is coding-agent", preset);
    CLEANUP(memory_release)
    char *path = named ? text_duplicate(text_of(named)) : path_in_dir(invocation->dir, DEFAULT_POLICY);
    Text policy = preset ? coding_agent_policy(invocation, path) : STARTER_POLICY[0].content;
    if (!policy.data)
        return EXIT_DENIED;
    if (!path_make_parents(path) || !write_new(path, policy)) {
        if (errno == EEXIST)
            print_error("%s exists already, and was left as it is. Move it away to start afresh", path);
        else
            print_error("cannot write %s: %s", path, strerror(errno));
        return EXIT_DENIED;
    }
    msgpack_object_kv member = {value_of_text(TEXT("policy_file")), value_of_text(text_of(path))};
    if (invocation->json)
        print_json(&(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {1, &member}});
    else
        print_next_steps(invocation, path);
    return EXIT_DONE;
}

const Command INIT_COMMAND = {
    .name = "init",
    .operands = "[FILE]",
    .summary = "Write a starter policy, with comments",
    .details = "FILE is DIR/" DEFAULT_POLICY " unless it is given. A file that exists is never replaced.",
    .max_operands = 1,
    .options =
        OPTIONS({"preset", OPTION_TEXT, "NAME", "coding-agent: guard a coding agent in the current folder"}),
    .run = init,
};
