/* Changing what a running broker allows: reload, pause and resume. */
#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"

static int reload(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    const Value *result = admin_ask(&admin, "reload");
    if (admin.status == EXIT_DENIED)
        print_error("the old policy is still in force");
    if (result && invocation->json) {
        print_json(result);
    } else if (result) {
        const char *digest = shown(invocation->arena, result, "policy");
        print_coloured(COLOUR_GREEN, "reloaded: %s", *digest ? digest : "no policy");
        if (value_count(value_get(result, "reset_limits")))
            print_line("These limits start from zero: %s", shown(invocation->arena, result, "reset_limits"));
    }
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

/* The command's name is the method's. */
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
