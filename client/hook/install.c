#include "client/cli/ask.h"
#include "client/common/folders.h"
#include "client/hook/hook.h"
#include "client/hook/notes.h"
#include "client/hook/settings.h"
#include "client/hook/setup.h"
#include "proto/base/file.h"
#include "proto/base/paths.h"
#include "proto/base/system.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* Node, which runs some hosts, cannot set a timer of much over 24 days. */
    LONGEST_WAIT_MS = 7 * 24 * 60 * 60 * 1000
};

const Host *host_operand(const Invocation *invocation) {
    const Host *host = host_named(invocation->operands[0]);
    if (!host)
        usage_error(invocation, "unknown host '%s'; it is claude, codex or gemini", invocation->operands[0]);
    return host;
}

/* A hook runs in any folder, and a host may empty its environment. */
static const char *absolute(const char *path, Arena *arena) {
    const char *folder = path[0] == '/' ? NULL : working_folder(arena);
    return text_format(arena, "%s%s%s", folder ? folder : "", folder ? "/" : "", path).data;
}

static const char *own_path(Arena *arena) {
    CLEANUP(memory_release) char *path = system_own_path();
    return text_copy(arena, text_or(text_of(path), TEXT("callwarden"))).data;
}

static const char *broker_folder(const Invocation *invocation) {
    CLEANUP(memory_release) char *path = path_in_dir(invocation->dir, NULL);
    return absolute(path, invocation->arena);
}

static void add_option(Buffer *command, const char *name, const char *value, Arena *arena) {
    if (value)
        buffer_format(command, " --%s %s", name, shell_word(value, arena));
}

static const char *hook_command(const Invocation *invocation, const Host *host, Millis wait) {
    Arena *arena = invocation->arena;
    char room[TIME_TEXT_SIZE];
    const char *socket = option_text(invocation, "socket");
    if (!socket && !invocation->dir)
        socket = environment_value("CALLWARDEN_SOCKET");
    CLEANUP(buffer_deinit) Buffer command = {0};
    buffer_format(&command, "%s hook %s", shell_word(own_path(arena), arena), host->name);
    add_option(&command, socket ? "socket" : "dir",
               socket ? absolute(socket, arena) : broker_folder(invocation), arena);
    add_option(&command, "wait", wait ? duration_to_text(wait, room).data : "0s", arena);
    add_option(&command, "agent", option_text(invocation, "agent"), arena);
    add_option(&command, "user", option_text(invocation, "user"), arena);
    return text_copy(arena, buffer_text(&command)).data;
}

static bool write_file(const char *path, Text content, Fault *fault) {
    return (path_make_parents(path) && file_replace(path, content)) ||
           FAIL(fault, FAULT_INVALID_PARAMS, "cannot write %s: %s", path, strerror(errno));
}

static int fail_with(const Fault *fault) {
    print_error("%s. Nothing was changed.", fault->message);
    return EXIT_DENIED;
}

/* Prints the file's path if --json was given, and returns whether it was. */
static bool print_as_json(const Invocation *invocation, const char *path) {
    msgpack_object_kv member = {value_of_text(TEXT("file")), value_of_text(text_of(path))};
    if (invocation->json)
        print_json(&(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {1, &member}});
    return invocation->json;
}

static void print_next_steps(const Invocation *invocation, const Host *host) {
    CLEANUP(memory_release) char *policy = path_in_dir(invocation->dir, DEFAULT_POLICY);
    print_line("Every tool call is now blocked while no broker runs. Next:");
    if (access(policy, F_OK) < 0)
        print_line("- Write a policy, in your project's folder: %s",
                   command_hint(invocation, "init --preset coding-agent"));
    print_line(
        "- Keep a broker running, as a systemd user unit: %s && systemctl --user enable --now callwarden",
        command_hint(invocation, "hook service"));
    print_line("- %s", host->next_step);
    print_line("- See that it works: callwarden hook doctor");
}

int hook_install(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    const Host *host = host_operand(invocation);
    if (!host)
        return EXIT_USAGE;
    Millis wait = option_number(invocation, "wait", USUAL_WAIT_MS);
    if (wait > LONGEST_WAIT_MS)
        return usage_error(invocation, "--wait can be 7d at most");
    const char *command = hook_command(invocation, host, wait);
    if (!text_is_utf8(text_of(command)))
        return usage_error(invocation, "the hook's command would not be UTF-8: %s", command);

    const char *path = settings_path(host, option_given(invocation, "project"), arena);
    CLEANUP(json_file_deinit) JsonFile file;
    Fault fault;
    if (!json_file_read(&file, path, host->allows_comments, &fault))
        return fail_with(&fault);
    settings_remove_hooks(&file, host, arena);
    if (!settings_add_hooks(&file, host, command, wait, arena, &fault) ||
        !write_file(path, buffer_text(&file.text), &fault))
        return fail_with(&fault);
    /* That the host ran the old hook does not show that it will run this one. */
    note_remove(hook_last_run_key(host, arena), 0);
    if (!print_as_json(invocation, path)) {
        print_line("Hooked %s in %s", host->title, path);
        print_next_steps(invocation, host);
    }
    return EXIT_DONE;
}

int hook_uninstall(const Invocation *invocation) {
    const Host *host = host_operand(invocation);
    if (!host)
        return EXIT_USAGE;
    const char *path = settings_path(host, option_given(invocation, "project"), invocation->arena);
    CLEANUP(json_file_deinit) JsonFile file;
    Fault fault;
    if (!json_file_read(&file, path, host->allows_comments, &fault))
        return fail_with(&fault);
    bool were_any = settings_remove_hooks(&file, host, invocation->arena);
    if (were_any && !write_file(path, buffer_text(&file.text), &fault))
        return fail_with(&fault);
    if (!print_as_json(invocation, path))
        print_line("%s %s", were_any ? "Removed the hooks from" : "There were no hooks of callwarden in",
                   path);
    return EXIT_DONE;
}

/* In a unit, % starts a specifier, and $ a variable in any word but the program's. */
static const char *unit_word(const char *word, const char *doubled, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer quoted = {0};
    for (const char *c = word; *c; c++) {
        if (strchr("\"\\\n", *c))
            buffer_format(&quoted, "\\x%02x", *c);
        else
            buffer_format(&quoted, "%c%.*s", *c, strchr(doubled, *c) != NULL, c);
    }
    return text_format(arena, "\"%s\"", buffer_string(&quoted)).data;
}

int hook_service(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    const char *program = unit_word(own_path(arena), "%", arena),
               *dir = unit_word(broker_folder(invocation), "%$", arena);
    Text unit =
        text_format(arena,
                    "[Unit]\nDescription=Policy broker for the tools that AI agents call\n\n"
                    "[Service]\nType=notify\nExecStart=%s serve --dir %s\nExecReload=%s reload --dir %s\n"
                    "Restart=on-failure\nRestartSec=1\n\n[Install]\nWantedBy=default.target\n",
                    program, dir, program, dir);
    const char *config = environment_value("XDG_CONFIG_HOME");
    Text folder =
        config ? text_of(config) : text_format(arena, "%.*s/.config", TEXT_ARGS(text_of(home_folder(arena))));
    const char *path = text_format(arena, "%s/systemd/user/callwarden.service", folder.data).data;

    CLEANUP(buffer_deinit) Buffer existing = {0};
    Fault fault;
    if (file_load(path, &existing, 1 << 20) && !text_equal(buffer_text(&existing), unit)) {
        print_error("%s exists already with other settings, and was left as it is", path);
        return EXIT_DENIED;
    }
    if (!write_file(path, unit, &fault))
        return fail_with(&fault);
    if (!print_as_json(invocation, path))
        print_line(
            "Wrote %s. Start it, now and at each login, with: systemctl --user enable --now callwarden",
            path);
    return EXIT_DONE;
}
