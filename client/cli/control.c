/* Changing what a running broker allows: reload, pause and resume. */
#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"

static void print_warnings(const Value *result) {
    const Value *warnings = value_get(result, "warnings");
    for (size_t i = 0; i < value_count(warnings); i++)
        print_error("%.*s", TEXT_ARGS(value_text(value_at(warnings, i))));
}

static void print_changes(const Value *result, bool dry_run, Arena *arena) {
    const Value *changes = value_get(result, "changes");
    const char *digest = shown(arena, result, "policy"), *start = dry_run ? "would start" : "start";
    print_coloured(dry_run ? COLOUR_YELLOW : COLOUR_GREEN, "%s: %s", dry_run ? "would load" : "reloaded",
                   *digest ? digest : "no policy");
    for (size_t i = 0; i < value_count(changes); i++) {
        const Value *change = value_at(changes, i);
        print_line("  %-7s  %s%s%s", shown(arena, change, "change"), shown(arena, change, "key"),
                   value_get(change, "name") ? ": " : "", shown(arena, change, "name"));
    }
    if (dry_run && !value_count(changes))
        print_line("Nothing would change.");
    if (value_count(value_get(result, "reset_limits")))
        print_line("These limits %s from zero: %s", start, shown(arena, result, "reset_limits"));
    if (value_count(value_get(result, "recounted_limits")))
        print_line("These limits %s from the stored calls: %s", start,
                   shown(arena, result, "recounted_limits"));
    print_warnings(result);
}

static int reload(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    bool dry_run = option_given(invocation, "dry-run");
    group_bool(&admin.params, "dry_run", dry_run);
    param_text(&admin, "by", "by");
    param_text(&admin, "note", "note");
    const Value *result = admin_ask(&admin, "reload");
    if (admin.status == EXIT_DENIED)
        print_error("the old policy is still in force");
    if (result && invocation->json)
        print_json(result);
    else if (result)
        print_changes(result, dry_run, invocation->arena);
    return admin.status;
}

/* Adds the scope to the params. Returns it in words, or NULL unless there is exactly one. */
static const char *add_scope(Admin *admin) {
    static const struct {
        const char *option, *key;
    } SCOPES[] = {
        {"agent", "agent_id"}, {"session", "session_id"}, {"request", "request_id"}, {"tool", "tool"}};
    const char *words = "every call";
    if (option_given(admin->invocation, "all"))
        group_bool(&admin->params, "all", true);
    for (size_t i = 0; i < COUNT_OF(SCOPES); i++) {
        const char *value = option_text(admin->invocation, SCOPES[i].option);
        group_string(&admin->params, SCOPES[i].key, value);
        if (value)
            words = text_format(admin->invocation->arena, "%s %s", SCOPES[i].option, value).data;
    }
    return admin->params.count == 1 ? words : NULL;
}

/* Serves both commands. Each sends the method of its own name. */
static int pause_or_resume(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    const char *scope = add_scope(&admin), *method = invocation->command->name;
    if (!scope)
        return usage_error(invocation, "give one of --agent, --session, --request, --tool and --all");
    param_text(&admin, "by", "by");
    param_text(&admin, "note", "note");
    const Value *result = admin_ask(&admin, method);
    if (result && invocation->json)
        print_json(result);
    else if (result)
        print_line("%sd: %s", method, scope);
    print_warnings(result);
    return admin.status;
}

static const Option SCOPE_OPTIONS[] = {
    {"agent", OPTION_TEXT, "PATTERN", "The calls of these agents"},
    {"session", OPTION_TEXT, "PATTERN", "The calls of these sessions"},
    {"request", OPTION_TEXT, "PATTERN", "The calls of these requests"},
    {"tool", OPTION_TEXT, "PATTERN", "The calls of these tools"},
    {"all", OPTION_FLAG, NULL, "Every call"},
    BY_OPTION,
    NOTE_OPTION,
    {0},
};

const Command RELOAD_COMMAND = {
    .name = "reload",
    .summary = "Make the broker read its policy file again",
    .details = "A file with an error changes nothing.",
    .options = OPTIONS({"dry-run", OPTION_FLAG, NULL, "Only say what would change"}, BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = reload,
};

const Command PAUSE_COMMAND = {
    .name = "pause",
    .summary = "Refuse calls from now on: the kill switch",
    .details = "A pause survives a restart. 'callwarden status' lists those in force.",
    .options = SCOPE_OPTIONS,
    .shared_options = ADMIN_OPTIONS,
    .run = pause_or_resume,
};

const Command RESUME_COMMAND = {
    .name = "resume",
    .summary = "Lift a pause",
    .details = "Only the identical pause is lifted: --all lifts 'pause --all', and no other.",
    .options = SCOPE_OPTIONS,
    .shared_options = ADMIN_OPTIONS,
    .run = pause_or_resume,
};
