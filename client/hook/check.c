/* Before a tool: asks the broker, and waits if a person must decide. */
#include "client/common/folders.h"
#include "client/hook/hook.h"
#include "client/hook/notes.h"
#include "proto/cli/terminal.h"
#include "proto/wire/json.h"
#include "proto/wire/pack.h"

#include <errno.h>
#include <inttypes.h>

static const char *held_key(const Hook *hook) {
    return NOTE_KEY(hook->arena, "held", text_of(client_socket(hook->broker)), hook->session);
}

static bool is_live(const Hook *hook, const char *approval_id) {
    const char *params =
        text_format(hook->arena, "{\"approval_id\":\"%s\",\"timeout_ms\":0}", approval_id).data;
    if (!callwarden_send(hook->broker, "wait", params))
        return strcmp(callwarden_result_code(callwarden_last_result(hook->broker)), "NOT_FOUND") != 0;
    Text status = text_of(callwarden_result_text(callwarden_last_result(hook->broker), "status"));
    return text_is(status, "pending") || text_is(status, "approved");
}

/* Whether the call, made in that request, would spend that approval or wait for it. */
static bool would_use(const Hook *hook, callwarden_call call, const char *request, const char *approval_id) {
    call.request_id = request;
    call.dry_run = true;
    call.wait_ms = 0;
    callwarden_check(hook->broker, &call);
    return text_is(text_of(callwarden_result_text(callwarden_last_result(hook->broker), "approval_id")),
                   approval_id);
}

/*
 * An approval belongs to its request. But a person often approves after the hook has given up, and then tells
 * the agent to go on, which starts a new turn. So a call that was held in an earlier turn goes back to that
 * one. Each note is "APPROVAL REQUEST".
 */
static const char *request_of(const Hook *hook, const callwarden_call *call) {
    const char *key = held_key(hook);
    for (int slot = 0; slot < NOTE_SLOTS; slot++) {
        const char *note = note_read(key, slot, hook->arena), *space = note ? strchr(note, ' ') : NULL;
        if (!space)
            continue;
        const char *approval_id = text_copy(hook->arena, (Text){note, (size_t)(space - note)}).data;
        if (!is_live(hook, approval_id))
            note_remove(key, slot);
        else if (!text_is(hook->request, space + 1) && would_use(hook, *call, space + 1, approval_id))
            return space + 1;
    }
    return hook->request.data;
}

typedef struct Asking {
    const Hook *hook;
    const char *request;
} Asking;

static void note_if_held(void *context, const callwarden_result *result) {
    const Asking *asking = context;
    const char *approval_id = callwarden_result_text(result, "approval_id"), *key = held_key(asking->hook);
    if (callwarden_result_outcome(result) != CALLWARDEN_NEEDS_APPROVAL || !approval_id)
        return;
    Text note = text_format(asking->hook->arena, "%s %s", approval_id, asking->request);
    for (int slot = 0; slot < NOTE_SLOTS; slot++)
        if (text_is(note, note_read(key, slot, asking->hook->arena)))
            return;
    note_add(key, note.data);
}

static HookStatus refuse(const callwarden_result *result) {
    const char *message = callwarden_result_message(result), *code = callwarden_result_code(result);
    if (callwarden_result_outcome(result) == CALLWARDEN_FAILED)
        print_error("the tool did not run, because it could not be checked: %s (%s)", message, code);
    else
        print_error("%s (%s)", message, code);
    return HOOK_BLOCK;
}

/* The note is "EVENT TIME OBSERVE REQUEST", for hook_report_outcome(). */
static HookStatus allow(const Hook *hook, const char *request) {
    const callwarden_result *result = callwarden_last_result(hook->broker);
    int64_t event_id = callwarden_result_integer(result, "event_id");
    const char *key = hook_call_key(hook);
    Text note =
        text_format(hook->arena, "%" PRId64 " %" PRId64 " %d %s", event_id, clock_millis(CLOCK_REALTIME),
                    value_count(value_get(result_value(result), "observe")) > 0, request);
    if (note_add(key, note.data))
        return HOOK_SILENT;
    const char *problem = text_format(hook->arena, "cannot write %s: %s", key, strerror(errno)).data;
    print_error("the tool did not run, because its outcome could not be recorded: %s", problem);
    callwarden_finish(hook->broker, event_id, CALLWARDEN_REPORT(.error = problem));
    return HOOK_BLOCK;
}

static bool read_call(const Hook *hook, callwarden_call *call, Buffer *args, Fault *fault) {
    Value input;
    if (!value_from_json(hook->input, hook->arena, &input, fault))
        return false;
    const char *agent = option_text(hook->invocation, "agent");
    const Value *tool_input = value_get(&input, "tool_input");
    pack_value(args, tool_input);
    *call = (callwarden_call){
        .size = sizeof *call,
        .tool = hook_text(hook, "tool_name").data,
        .agent_id = agent ? agent : hook->host->name,
        .user_id = option_text(hook->invocation, "user"),
        .session_id = hook->session.data,
        .call_id = hook_text(hook, "tool_use_id").data,
        .args_msgpack = args->data,
        .args_msgpack_size = args->size,
        .cwd = hook_text(hook, "cwd").data,
        .home = home_folder(hook->arena),
        .wait_ms = hook->wait,
    };
    return (call->tool && tool_input) ||
           FAIL(fault, FAULT_INVALID_PARAMS, "it lacks `tool_name` or `tool_input`");
}

HookStatus hook_check(Hook *hook) {
    CLEANUP(buffer_deinit) Buffer args = {0};
    callwarden_call call;
    Fault fault;
    if (!read_call(hook, &call, &args, &fault)) {
        print_error("the tool did not run, because the call cannot be read: %s", fault.message);
        return HOOK_BLOCK;
    }
    Asking asking = {hook, call.request_id = request_of(hook, &call)};
    /* Noted as soon as it waits, since the host kills the hook when its user interrupts. */
    client_on_hold(hook->broker, note_if_held, &asking);
    bool is_allowed = callwarden_check(hook->broker, &call);
    client_on_hold(hook->broker, NULL, NULL);
    if (is_allowed)
        return allow(hook, call.request_id);
    note_if_held(&asking, callwarden_last_result(hook->broker));
    return refuse(callwarden_last_result(hook->broker));
}
