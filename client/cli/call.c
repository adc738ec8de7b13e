#include "client/cli/call.h"

#include "client/cli/rows.h"
#include "client/common/folders.h"

const Option CALL_OPTIONS[] = {
    {"request", OPTION_TEXT, "ID", "Whose counts it shares ($CALLWARDEN_REQUEST_ID, or a new request)"},
    {"agent", OPTION_TEXT, "ID", "The agent that calls"},
    {"session", OPTION_TEXT, "ID", "The conversation that it is part of"},
    {"user", OPTION_TEXT, "ID", "The person that it is for"},
    {"action", OPTION_TEXT, "NAME", "What it does (execute)"},
    {"resource", OPTION_TEXT, "NAME", "What it does that to (tool:TOOL)"},
    {"call-id", OPTION_TEXT, "ID", "Your own id for the call, for the record"},
    {"labels", OPTION_LIST, "LIST", "Labels that hold for it, such as web"},
    {"amount", OPTION_TEXT, "NUMBER", "What it spends"},
    {"currency", OPTION_TEXT, "CODE", "The currency of that"},
    {"data-class", OPTION_TEXT, "NAME", "The kind of data that it touches"},
    {"irreversible", OPTION_FLAG, NULL, "It cannot be undone"},
    {"allow", OPTION_LIST, "PATTERNS", "Beside the policy: refuse any other tool"},
    {"deny", OPTION_LIST, "PATTERNS", "Beside the policy: refuse these tools"},
    {"max-calls", OPTION_NUMBER, "N", "Beside the policy: at most N calls of the tool in the request"},
    {"require-approval", OPTION_FLAG, NULL, "Beside the policy: a person must approve it"},
    {"approval", OPTION_TEXT, "ID", "An approval to spend"},
    {"no-open-approval", OPTION_FLAG, NULL, "If it needs approval, say so without asking anyone"},
    {"wait", OPTION_DURATION, "DURATION", "If it needs approval, wait this long for a person"},
    {"socket", OPTION_TEXT, "PATH", "The agent socket ($CALLWARDEN_SOCKET, or the one in DIR)"},
    TIMEOUT_OPTION,
    {0},
};

static void announce_wait(void *context, const callwarden_result *refusal) {
    const Invocation *invocation = context;
    const char *advice = decision_advice(invocation, refusal);
    print_error("waiting up to %s. %s", option_text(invocation, "wait"), advice ? advice : "");
}

callwarden_client *worker_client_new(const Invocation *invocation) {
    callwarden_client *client =
        callwarden_new(CALLWARDEN_OPTIONS(.socket = option_text(invocation, "socket"), .dir = invocation->dir,
                                          .timeout_ms = option_number(invocation, "timeout", 0),
                                          .request_id = option_text(invocation, "request")));
    client_on_hold(client, announce_wait, (void *)invocation);
    return client;
}

void worker_client_release(callwarden_client **client) {
    callwarden_free(*client);
}

static const char *const *option_strings(const Invocation *invocation, const char *name) {
    TextList list = option_list(invocation, name);
    const char **strings = arena_new(invocation->arena, (list.count + 1) * sizeof *strings);
    for (size_t i = 0; i < list.count; i++)
        strings[i] = list.items[i].data;
    return list.count ? strings : NULL;
}

callwarden_call call_from_options(const Invocation *invocation) {
    static const char *const EVERY_TOOL[] = {"*", NULL};
    int64_t *max_calls = arena_new(invocation->arena, sizeof *max_calls);
    *max_calls = option_number(invocation, "max-calls", -1);
    return (callwarden_call){
        .size = sizeof(callwarden_call),
        .tool = invocation->operands[0],
        .agent_id = option_text(invocation, "agent"),
        .session_id = option_text(invocation, "session"),
        .user_id = option_text(invocation, "user"),
        .action = option_text(invocation, "action"),
        .resource = option_text(invocation, "resource"),
        .call_id = option_text(invocation, "call-id"),
        .labels = option_strings(invocation, "labels"),
        .amount = option_text(invocation, "amount"),
        .currency = option_text(invocation, "currency"),
        .data_class = option_text(invocation, "data-class"),
        .irreversible = option_given(invocation, "irreversible"),
        .allow = option_strings(invocation, "allow"),
        .deny = option_strings(invocation, "deny"),
        .require_approval = option_given(invocation, "require-approval") ? EVERY_TOOL : NULL,
        .max_calls_per_request = *max_calls >= 0 ? max_calls : NULL,
        .approval_id = option_text(invocation, "approval"),
        .no_open_approval = option_given(invocation, "no-open-approval"),
        .wait_ms = option_number(invocation, "wait", 0),
        .cwd = working_folder(invocation->arena),
        .home = home_folder(invocation->arena),
    };
}

static void add_member(Buffer *line, const char *before, const Value *decision, const char *key) {
    if (value_get(decision, key)) {
        buffer_add_text(line, text_of(before));
        show_plain(line, decision, key);
    }
}

const char *decision_summary(const Invocation *invocation, const callwarden_result *result) {
    static const char *const WORDS[] = {[CALLWARDEN_ALLOWED] = "allowed",
                                        [CALLWARDEN_DENIED] = "denied",
                                        [CALLWARDEN_NEEDS_APPROVAL] = "needs approval"};
    const Value *decision = result_value(result);
    callwarden_outcome outcome = callwarden_result_outcome(result);
    CLEANUP(buffer_deinit) Buffer line = {0};
    buffer_format(&line, "%s: %s", WORDS[outcome], invocation->operands[0]);
    if (outcome == CALLWARDEN_ALLOWED) {
        add_member(&line, ", call ", decision, "count");
        add_member(&line, ", with approval ", decision, "approval_id");
        add_member(&line, ", with grant ", decision, "grant_id");
    } else {
        add_member(&line, ": ", decision, "reason");
        buffer_format(&line, " (%s", callwarden_result_code(result));
        add_member(&line, ", rule ", decision, "rule");
        buffer_add_char(&line, ')');
        add_member(&line, ": ", decision, "provenance");
    }
    return text_copy(invocation->arena, buffer_text(&line)).data;
}

const char *decision_advice(const Invocation *invocation, const callwarden_result *result) {
    Arena *arena = invocation->arena;
    const char *code = callwarden_result_code(result), *id = callwarden_result_text(result, "approval_id");
    bool pending = strcmp(code, "APPROVAL_REQUIRED") == 0 || strcmp(code, "APPROVAL_PENDING") == 0;
    if (pending && id)
        return text_format(arena, "It waits for a person as %s.", id).data;
    Millis retry_after = callwarden_result_integer(result, "retry_after_ms");
    Millis window = value_integer(value_get(value_get(result_value(result), "limit"), "window_ms"));
    if (retry_after > 0)
        return text_format(
                   arena, "It may pass in %s.",
                   duration_in_words(window && retry_after > window ? window : retry_after, arena).data)
            .data;
    /*
     * Show the model's message in these cases, since only it has the approver's note or says why nobody was
     * asked.
     */
    return pending || strcmp(code, "APPROVAL_REJECTED") == 0 ? callwarden_result_text(result, "message")
                                                             : NULL;
}
