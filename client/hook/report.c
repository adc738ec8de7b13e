/*
 * After a tool, and at a prompt: tells the broker what happened, and what was said if the policy asks for
 * that.
 */
#include "client/common/observation.h"
#include "client/common/span.h"
#include "client/hook/hook.h"
#include "client/hook/notes.h"
#include "proto/cli/terminal.h"

#include <stdlib.h>

enum {
    LAST_LINES_BYTES = 80
};

/* What hook_check() noted about an allowed call. */
typedef struct Allowed {
    int64_t event_id;
    Millis time;
    bool wants_result;
} Allowed;

static const char *failure(const Hook *hook) {
    return callwarden_result_message(callwarden_last_result(hook->broker));
}

/* With no JSON, this only asks whether the source is wanted. */
static bool observe(const Hook *hook, Text source, Text json, int64_t event_id) {
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Group params = group_begin_map(&packed);
    group_text(&params, "request_id", hook->request);
    group_text(&params, "session_id", hook->session);
    group_text(&params, "source", source);
    if (event_id)
        group_integer(&params, "event_id", event_id);
    if (json.data && !observation_add_value(&params, json, hook->arena))
        group_bool(&params, "partial", true);
    group_end(&params);
    return client_send(hook->broker, "observe", buffer_text(&packed));
}

HookStatus hook_report_prompt(Hook *hook) {
    bool is_done = observe(hook, TEXT("user"), NO_TEXT, 0);
    if (is_done && value_is_true(value_get(result_value(callwarden_last_result(hook->broker)), "wanted")))
        is_done = observe(hook, TEXT("user"), span_get(hook->input, "prompt"), 0);
    if (is_done)
        return HOOK_SILENT;
    /* The prompt goes on: it runs nothing, and each tool call is checked. */
    print_error("%s", failure(hook));
    return HOOK_WARNING;
}

/* Gemini CLI gives the status of a failed command only to the model, in a line after its output. */
static const char *failed_exit(const Hook *hook, Text response) {
    static const char LABEL[] = "\\nExit Code: ";
    Text said = span_get(response, hook->host->result_key), tail = said;
    if (!text_is(hook_text(hook, "tool_name"), "run_shell_command") || !said.data)
        return NULL;
    if (said.size > LAST_LINES_BYTES)
        tail = (Text){said.data + said.size - LAST_LINES_BYTES, LAST_LINES_BYTES};
    const char *line = strstr(text_copy(hook->arena, tail).data, LABEL);
    long status = line ? strtol(line + strlen(LABEL), NULL, 10) : 0;
    return status ? text_format(hook->arena, "exit status %ld", status).data : NULL;
}

static const char *error_text(const Hook *hook, Text json) {
    Text text = text_or(value_text(span_decode(json, hook->arena)), TEXT("The tool reported an error"));
    return text_copy(hook->arena, text).data;
}

/* NULL if the tool succeeded. */
static const char *error_of(const Hook *hook, Text response) {
    if (hook->event == HOOK_AFTER_FAILURE)
        return error_text(hook, span_get(hook->input, "error"));
    if (!hook->host->result_key)
        return text_is(span_get(response, "isError"), "true") ? error_text(hook, NO_TEXT) : NULL;
    Text message = span_get(span_get(response, "error"), "message");
    return message.data ? error_text(hook, message) : failed_exit(hook, response);
}

static bool take_note(Hook *hook, Allowed *allowed) {
    char *note = (char *)note_take(hook_call_key(hook), hook->arena);
    if (!note)
        return false;
    allowed->event_id = strtoll(note, &note, 10);
    allowed->time = strtoll(note, &note, 10);
    allowed->wants_result = strtol(note, &note, 10);
    hook->request = text_of(note + (*note == ' '));
    return true;
}

static Text result_of(const Hook *hook, Text response) {
    if (hook->event == HOOK_AFTER_FAILURE)
        return span_get(hook->input, "error");
    return hook->host->result_key ? span_get(response, hook->host->result_key) : response;
}

HookStatus hook_report_outcome(Hook *hook) {
    Allowed allowed;
    if (!take_note(hook, &allowed))
        return HOOK_SILENT;
    Text response = span_get(hook->input, "tool_response");
    const char *error = error_of(hook, response);
    Millis duration = clock_millis(CLOCK_REALTIME) - allowed.time;
    HookStatus status = HOOK_SILENT;
    if (!callwarden_finish(
            hook->broker, allowed.event_id,
            CALLWARDEN_REPORT(.ok = !error, .error = error, .duration_ms = duration > 0 ? duration : 0))) {
        print_error("the tool ran, but its outcome may not be on record: %s", failure(hook));
        status = HOOK_WARNING;
    }
    Text source = text_format(hook->arena, "tool:%.*s", TEXT_ARGS(hook_text(hook, "tool_name")));
    if (!allowed.wants_result || observe(hook, source, result_of(hook, response), allowed.event_id))
        return status;
    print_error("the tool ran, but its result must not be used, because it could not be reported: %s",
                failure(hook));
    return HOOK_BLOCK;
}
