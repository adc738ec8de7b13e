#include "client/cli/ask.h"

#include "proto/cli/terminal.h"

const Option ADMIN_OPTIONS[] = {
    {"admin-socket", OPTION_TEXT, "PATH", "The admin socket ($CALLWARDEN_ADMIN_SOCKET, or the one in DIR)"},
    TIMEOUT_OPTION,
    {0},
};

callwarden_client *admin_client_new(const Invocation *invocation, Millis timeout) {
    return callwarden_new(CALLWARDEN_OPTIONS(.admin = true, .socket = option_text(invocation, "admin-socket"),
                                             .dir = invocation->dir, .timeout_ms = timeout));
}

void admin_init(Admin *admin, const Invocation *invocation) {
    *admin = (Admin){invocation, admin_client_new(invocation, option_number(invocation, "timeout", 0))};
    admin_params(admin);
}

void admin_deinit(Admin *admin) {
    callwarden_free(admin->client);
    buffer_deinit(&admin->packed);
}

Group *admin_params(Admin *admin) {
    admin->packed.size = 0;
    admin->params = group_begin_map(&admin->packed);
    return &admin->params;
}

int print_failure(const callwarden_result *result) {
    static const struct {
        const char *code;
        ExitStatus status;
    } STATUSES[] = {{"INVALID_PARAMS", EXIT_USAGE},
                    {"TOO_LARGE", EXIT_USAGE},
                    {"NOT_FOUND", EXIT_DENIED},
                    {"ALREADY_DECIDED", EXIT_DENIED},
                    {"POLICY_INVALID", EXIT_DENIED}};
    const char *code = callwarden_result_code(result);
    print_error("%s (%s)", callwarden_result_message(result), code);
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++)
        if (strcmp(code, STATUSES[i].code) == 0)
            return STATUSES[i].status;
    return EXIT_COULD_NOT_ASK;
}

const Value *admin_ask(Admin *admin, const char *method) {
    if (admin->status)
        return NULL;
    group_end(&admin->params);
    if (client_send(admin->client, method, buffer_text(&admin->packed)))
        return result_value(callwarden_last_result(admin->client));
    admin->status = print_failure(callwarden_last_result(admin->client));
    return NULL;
}

void admin_visit(Admin *admin, const char *method, const char *cursor_key, const Value *start,
                 RowVisitor *visit, void *context) {
    size_t filters_size = admin->packed.size;
    Group filters = admin->params;
    const Value *cursor = start;
    do {
        admin->packed.size = filters_size;
        admin->params = filters;
        group_value(&admin->params, cursor_key, cursor);
        const Value *page = admin_ask(admin, method), *rows = value_get(page, method);
        for (size_t i = 0; i < value_count(rows); i++)
            if (!visit(context, value_at(rows, i)))
                return;
        cursor = value_get(page, "next");
    } while (cursor);
}

void param_text(Admin *admin, const char *key, const char *option) {
    group_string(&admin->params, key, option_text(admin->invocation, option));
}

void param_number(Admin *admin, const char *key, const char *option) {
    if (option_given(admin->invocation, option))
        group_integer(&admin->params, key, option_number(admin->invocation, option, 0));
}

void param_list(Admin *admin, const char *key, const char *option) {
    if (option_given(admin->invocation, option))
        pack_texts(group_key(&admin->params, key), option_list(admin->invocation, option));
}

const char *shell_word(const char *word, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer escaped = {0};
    for (const char *c = word; *c; c++) {
        if (strchr(" \t!\"#$&'()*;<>?[\\]^`{|}~", *c))
            buffer_add_char(&escaped, '\\');
        buffer_add_text(&escaped, *c == '\n' ? TEXT("'\n'") : (Text){c, 1});
    }
    return text_copy(arena, buffer_text(&escaped)).data;
}

const char *command_hint(const Invocation *invocation, const char *words) {
    Arena *arena = invocation->arena;
    if (!invocation->dir)
        return text_format(arena, "callwarden %s", words).data;
    return text_format(arena, "callwarden %s --dir %s", words, shell_word(invocation->dir, arena)).data;
}
