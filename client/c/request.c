#include "client/c/request.h"

#include "proto/wire/message.h"
#include "proto/wire/scan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Room for the params that request_encode() adds, so that a message which fits also fits when resent. */
enum {
    SPARE_BYTES = 128 + MAX_ID_BYTES,
    SPARE_VALUES = 12
};

static RequestKind kind_of(const char *method) {
    static const struct {
        const char *method;
        RequestKind kind;
    } KINDS[] = {
        {"check", REQUEST_CHECK},   {"wait", REQUEST_WAIT},   {"watch", REQUEST_WATCH},
        {"grant", REQUEST_GRANT},   {"hello", REQUEST_READ},  {"approvals", REQUEST_READ},
        {"grants", REQUEST_READ},   {"events", REQUEST_READ}, {"status", REQUEST_READ},
        {"tally", REQUEST_READ},    {"limits", REQUEST_READ}, {"observe", REQUEST_OBSERVE},
        {"finish", REQUEST_FINISH},
    };
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (strcmp(method, KINDS[i].method) == 0)
            return KINDS[i].kind;
    return REQUEST_CHANGE;
}

Request *request_new(uint32_t id, const char *method, callwarden_callback *callback, void *context) {
    Request *request = memory_new(sizeof *request);
    *request =
        (Request){.id = id, .kind = kind_of(method), .callback = callback, .context = context, .after = -1};
    message_begin_request(&request->message, id, method);
    request->params = group_begin_map(&request->message);
    return request;
}

void request_free(Request *request) {
    buffer_deinit(&request->answer);
    buffer_deinit(&request->message);
    file_facts_deinit(&request->files);
    free(request->approval_id);
    free(request);
}

void request_fail(Request *request, const char *code, const char *format, ...) {
    if (request->failed)
        return;
    char message[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    request->failed = true;
    request->answer.size = 0;
    failure_pack(&request->answer, code, message);
}

/* Returns what is left of the bounds. */
static Bounds accept_within(Request *request, const char *name, Text packed, Bounds bounds) {
    Scan scan = {0};
    ScanResult result = scan_message(&scan, packed, bounds);
    if (result == SCAN_TOO_LONG || result == SCAN_TOO_MANY_VALUES || result == SCAN_TOO_DEEP)
        request_fail(request, "TOO_LARGE", "%s", scan_problem(result));
    else if (result != SCAN_COMPLETE || scan.size != packed.size)
        request_fail(request, "INVALID_PARAMS", "%s is not exactly one MessagePack value", name);
    return (Bounds){bounds.bytes - scan.size, bounds.values - scan.values};
}

bool request_accepts(Request *request, const char *name, Text packed) {
    accept_within(request, name, packed, REQUEST_BOUNDS);
    return !request->failed;
}

static bool is_id(Text text) {
    return text.data && text.size <= MAX_ID_BYTES && !memchr(text.data, 0, text.size);
}

/*
 * Takes over a param that may differ when the request is resent. One of the wrong type is left for the broker
 * to refuse.
 */
static bool take_changing(Request *request, Text key, const Value *value) {
    bool count = value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER), check = request->kind == REQUEST_CHECK;
    if (check && text_is(key, "approval_id") && is_id(value_text(value)) && !request->approval_id)
        request->approval_id = text_duplicate(value_text(value));
    else if ((check || request->kind == REQUEST_FINISH) && text_is(key, "resend") &&
             value_is(value, MSGPACK_OBJECT_BOOLEAN))
        request->resend = value_is_true(value);
    else if (request->kind == REQUEST_WAIT && text_is(key, "timeout_ms") && count && value_integer(value))
        request->wait = value_integer(value);
    else if (request->kind == REQUEST_WATCH && text_is(key, "after") && count)
        request->after = value_integer(value);
    else
        return false;
    return true;
}

/* A nil param is left out. Otherwise its key would be repeated if we add a param of that name later. */
static bool is_left_out(Text key, const Value *value) {
    static const char *const ADDED[] = {"attempt",    "resend",   "approval_id", "timeout_ms", "after",
                                        "request_id", "agent_id", "session_id",  "user_id",    "files"};
    for (size_t i = 0; value_is(value, MSGPACK_OBJECT_NIL) && i < COUNT_OF(ADDED); i++)
        if (text_is(key, ADDED[i]))
            return true;
    return false;
}

void request_add_params(Request *request, const Value *map) {
    if (!value_is(map, MSGPACK_OBJECT_MAP)) {
        request_fail(request, "INVALID_PARAMS", "params must be an object");
        return;
    }
    request->own_attempt = value_get(map, "attempt");
    request->own_files = value_get(map, "files");
    for (size_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *member = &map->via.map.ptr[i];
        Text key = value_text(&member->key);
        if (is_left_out(key, &member->val) || take_changing(request, key, &member->val))
            continue;
        pack_value(&request->message, &member->key);
        pack_value(group_item(&request->params), &member->val);
    }
}

void request_seal(Request *request) {
    group_end(&request->params);
    if (request->approval_id && strlen(request->approval_id) > MAX_ID_BYTES)
        request_fail(request, "INVALID_PARAMS", "approval_id is longer than %d bytes", MAX_ID_BYTES);
    request->room =
        accept_within(request, "the message", buffer_text(&request->message),
                      (Bounds){MAX_MESSAGE_BYTES - SPARE_BYTES, MAX_MESSAGE_VALUES - SPARE_VALUES});
}

static Group begin_params(const Request *request, Buffer *out) {
    if (request->kind == REQUEST_HELD_CHECK) {
        message_begin_request(out, request->id, "wait");
        return group_begin_map(out);
    }
    Group params = {out, out->size + request->params.start, request->params.count};
    buffer_add_text(out, buffer_text(&request->message));
    return params;
}

void request_encode(const Request *request, Buffer *out, Millis now) {
    Group params = begin_params(request, out);
    RequestKind kind = request->kind;
    if (kind != REQUEST_HELD_CHECK && request->attempt[0])
        group_string(&params, "attempt", request->attempt);
    if (kind == REQUEST_CHECK && !request->own_files)
        file_facts_pack(&request->files, group_key(&params, "files"));
    if ((kind == REQUEST_CHECK || kind == REQUEST_FINISH) && request->resend)
        group_bool(&params, "resend", true);
    if (kind == REQUEST_HELD_CHECK || (kind == REQUEST_WAIT && request->wait))
        group_integer(&params, "timeout_ms", request->wait_until > now ? request->wait_until - now : 0);
    if (request->after >= 0)
        group_integer(&params, "after", request->after);
    group_string(&params, "approval_id", request->approval_id);
    group_end(&params);
}
