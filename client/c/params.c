#include "client/c/params.h"

#include "proto/wire/json.h"
#include "proto/wire/limits.h"

bool sized_copy(void *ours, size_t our_size, const void *theirs) {
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    memset(ours, 0, our_size);
    if (their_size <= sizeof their_size || their_size % sizeof their_size)
        return false;
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return false;
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return true;
}

static bool read_sized(Request *request, const char *type, void *ours, size_t our_size, const void *theirs) {
    if (!sized_copy(ours, our_size, theirs))
        request_fail(request, "INVALID_PARAMS",
                     "the %s lacks its size, or sets something that libcallwarden %s does not know", type,
                     CALLWARDEN_VERSION);
    return !request->failed;
}

static bool parse_json(Request *request, const char *name, Text json, Arena *arena, Value *value) {
    Fault fault;
    if (!value_from_json(json, arena, value, &fault))
        request_fail(request, "INVALID_PARAMS", "%s: %s", name, fault.message);
    return !request->failed;
}

static void add_list(Group *map, const char *key, const char *const *items) {
    if (!items)
        return;
    Group list = group_begin_array(group_key(map, key));
    for (; *items; items++)
        pack_text(group_item(&list), text_of(*items));
    group_end(&list);
}

static void add_flag(Group *map, const char *key, bool set) {
    if (set)
        group_bool(map, key, true);
}

static void add_json(Request *request, const char *key, Text json) {
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    Value value;
    if (parse_json(request, key, json, &arena, &value))
        group_value(&request->params, key, &value);
}

static void add_args(Request *request, const callwarden_call *call) {
    Text packed = {call->args_msgpack, call->args_msgpack_size};
    if (call->args_json && packed.data)
        request_fail(request, "INVALID_PARAMS", "give args_json or args_msgpack, not both");
    else if (call->args_json)
        add_json(request, "args", text_of(call->args_json));
    else if (packed.data && request_accepts(request, "args_msgpack", packed))
        buffer_add_text(group_key(&request->params, "args"), packed);
}

static void add_risk(Group *params, const callwarden_call *call) {
    if (!call->amount && !call->currency && !call->data_class && !call->irreversible)
        return;
    Group risk = group_begin_map(group_key(params, "risk"));
    group_string(&risk, "amount", call->amount);
    group_string(&risk, "currency", call->currency);
    group_string(&risk, "data_class", call->data_class);
    add_flag(&risk, "irreversible", call->irreversible);
    group_end(&risk);
}

static void add_options(Group *params, const callwarden_call *call) {
    if (!call->allow && !call->deny && !call->require_approval && !call->max_calls_per_request &&
        !call->max_cost_per_session && !call->approved)
        return;
    Group options = group_begin_map(group_key(params, "options"));
    add_list(&options, "allow", call->allow);
    add_list(&options, "deny", call->deny);
    add_list(&options, "require_approval", call->require_approval);
    if (call->max_calls_per_request)
        group_integer(&options, "max_calls_per_request", *call->max_calls_per_request);
    group_string(&options, "max_cost_per_session", call->max_cost_per_session);
    add_flag(&options, "approved", call->approved);
    group_end(&options);
}

static void add_names(Group *params, const callwarden_call *call, const Identity *identity) {
    group_string(params, "tool", call->tool);
    group_string(params, "model", call->model);
    group_string(params, "request_id", call->request_id ? call->request_id : identity->request_id);
    group_string(params, "agent_id", call->agent_id ? call->agent_id : identity->agent_id);
    group_string(params, "session_id", call->session_id ? call->session_id : identity->session_id);
    group_string(params, "user_id", call->user_id ? call->user_id : identity->user_id);
    group_string(params, "action", call->action);
    group_string(params, "resource", call->resource);
    group_string(params, "call_id", call->call_id);
}

void params_add_call(Request *request, const callwarden_call *given, const Identity *identity) {
    callwarden_call call;
    if (!read_sized(request, "callwarden_call", &call, sizeof call, given))
        return;
    Group *params = &request->params;
    add_names(params, &call, identity);
    add_args(request, &call);
    add_list(params, "labels", call.labels);
    add_risk(params, &call);
    add_options(params, &call);
    add_flag(params, "dry_run", call.dry_run);
    add_flag(params, "prepare", call.prepare);
    group_string(params, "cwd", call.cwd);
    group_string(params, "home", call.home);
    if (call.no_open_approval)
        group_bool(params, "open_approval", false);
    request->approval_id = text_duplicate(text_of(call.approval_id));
    request->wait = call.wait_ms;
}

/* An error's text may hold any bytes. Make it safe to send, so that the broker does not refuse the report. */
static void add_error(Group *params, const char *error) {
    Text text = text_cut(text_of(error), MAX_NOTE_BYTES);
    CLEANUP(memory_release) char *ascii = text_is_utf8(text) ? NULL : text_duplicate(text);
    for (char *c = ascii; c && *c; c++)
        if (*c & 0x80)
            *c = '?';
    if (text.size)
        group_text(params, "error", text_or(text_of(ascii), text));
}

void params_add_report(Request *request, int64_t event_id, const callwarden_report *given) {
    callwarden_report report;
    if (!read_sized(request, "callwarden_report", &report, sizeof report, given))
        return;
    group_integer(&request->params, "event_id", event_id);
    group_bool(&request->params, "ok", report.ok);
    if (report.duration_ms)
        group_integer(&request->params, "duration_ms", report.duration_ms);
    add_error(&request->params, report.error);
    group_string(&request->params, "amount", report.amount);
}

void params_add_observation(Request *request, const callwarden_observation *given, const Identity *identity) {
    callwarden_observation seen;
    if (!read_sized(request, "callwarden_observation", &seen, sizeof seen, given))
        return;
    Group *params = &request->params;
    group_string(params, "source", seen.source);
    group_string(params, "request_id", seen.request_id ? seen.request_id : identity->request_id);
    group_string(params, "session_id", seen.session_id ? seen.session_id : identity->session_id);
    if (seen.event_id)
        group_integer(params, "event_id", seen.event_id);
    if (!seen.text == !seen.value_json)
        request_fail(request, "INVALID_PARAMS", "give either text or value_json");
    else if (seen.text)
        group_string(params, "value", seen.text);
    else
        add_json(request, "value", text_of(seen.value_json));
}

static void add_default(Request *request, const Value *given, const char *key, const char *value) {
    if (!value_get(given, key))
        group_string(&request->params, key, value);
}

static void add_value(Request *request, const Value *given, const Identity *identity) {
    request_add_params(request, given);
    if (request->kind == REQUEST_CHECK || request->kind == REQUEST_OBSERVE) {
        add_default(request, given, "request_id", identity->request_id);
        add_default(request, given, "session_id", identity->session_id);
    }
    if (request->kind == REQUEST_CHECK) {
        add_default(request, given, "agent_id", identity->agent_id);
        add_default(request, given, "user_id", identity->user_id);
    }
}

void params_add_json(Request *request, Text json, const Identity *identity) {
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    Value params;
    if (json.data && parse_json(request, "params", json, &arena, &params))
        add_value(request, &params, identity);
}

void params_add_packed(Request *request, Text packed, const Identity *identity) {
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    Value params;
    if (!packed.data || !request_accepts(request, "params", packed))
        return;
    if (value_decode(packed, &arena, &params))
        add_value(request, &params, identity);
    else
        request_fail(request, "INVALID_PARAMS", "params cannot be decoded");
}
