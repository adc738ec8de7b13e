#include "client/cli/call.h"
#include "client/cli/commands.h"
#include "proto/base/file.h"
#include "proto/cli/terminal.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void print_outcome(const Invocation *invocation, const Value *result) {
    const char *source = invocation->operands[0];
    if (invocation->json) {
        print_json(result);
        return;
    }
    print_line("observed: %s%s", source, value_get(result, "partial") ? ", in part: it passed a limit" : "");
    if (!value_is_true(value_get(result, "wanted")))
        print_line("The policy does not name this source.");
}

static int observe(const Invocation *invocation) {
    if (!option_given(invocation, "request") && !option_given(invocation, "session") &&
        !text_of(getenv("CALLWARDEN_REQUEST_ID")).size)
        return usage_error(invocation, "give --request or --session, or no call could ever see it");
    CLEANUP(buffer_deinit) Buffer text = {0};
    if (invocation->operand_count > 1)
        buffer_add_text(&text, text_of(invocation->operands[1]));
    else if (!file_load_from(STDIN_FILENO, &text, MAX_MESSAGE_BYTES))
        return usage_error(invocation, "standard input: %s",
                           errno == EFBIG ? "larger than 16 MiB" : strerror(errno));
    if (!text_is_utf8(buffer_text(&text)))
        return usage_error(invocation, "the text is not UTF-8");

    CLEANUP(buffer_deinit) Buffer json = {0};
    text_to_json(&json, buffer_text(&text));
    callwarden_observation observation = {.size = sizeof observation,
                                          .source = invocation->operands[0],
                                          .value_json = buffer_string(&json),
                                          .session_id = option_text(invocation, "session"),
                                          .event_id = option_number(invocation, "event", 0)};
    CLEANUP(worker_client_release) callwarden_client *client = worker_client_new(invocation);
    if (!callwarden_observe(client, &observation))
        return print_failure(callwarden_last_result(client));
    print_outcome(invocation, result_value(callwarden_last_result(client)));
    return EXIT_DONE;
}

const Command OBSERVE_COMMAND = {
    .name = "observe",
    .operands = "SOURCE [TEXT]",
    .summary = "Say where a text came from, for rules on provenance",
    .details =
        "SOURCE is user, system, tool:NAME or a name of your own. Without TEXT it reads standard input.\n"
        "Text that is JSON keeps its fields. The broker stores digests of the words, and never the text.",
    .min_operands = 1,
    .max_operands = 2,
    .options =
        OPTIONS({"request", OPTION_TEXT, "ID", "The request that saw it ($CALLWARDEN_REQUEST_ID)"},
                {"session", OPTION_TEXT, "ID", "The conversation that saw it"},
                {"event", OPTION_NUMBER, "ID", "The event_id of the allowed call whose result it is"},
                {"socket", OPTION_TEXT, "PATH", "The agent socket ($CALLWARDEN_SOCKET, or the one in DIR)"},
                TIMEOUT_OPTION),
    .run = observe,
};
