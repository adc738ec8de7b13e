#include "client/c/result.h"

#include "proto/wire/json.h"
#include "proto/wire/pack.h"

#include <locale.h>

callwarden_result result_of_packed(callwarden_outcome outcome, Text packed, Arena *arena) {
    callwarden_result result = {.outcome = outcome, .arena = arena};
    if (!value_decode(packed, arena, &result.value))
        return (callwarden_result){.outcome = CALLWARDEN_FAILED, .arena = arena};
    return result;
}

callwarden_outcome decision_outcome(const Value *decision) {
    Text word = value_text(value_get(decision, "decision"));
    if (!word.data)
        return CALLWARDEN_FAILED;
    if (text_equal(word, TEXT("allow")))
        return CALLWARDEN_ALLOWED;
    return text_equal(word, TEXT("escalate")) ? CALLWARDEN_NEEDS_APPROVAL : CALLWARDEN_DENIED;
}

void failure_pack(Buffer *out, const char *code, const char *message) {
    Group failure = group_begin_map(out);
    group_string(&failure, "code", code);
    group_string(&failure, "message", message);
    group_end(&failure);
}

const Value *result_value(const callwarden_result *result) {
    return &result->value;
}

callwarden_outcome callwarden_result_outcome(const callwarden_result *result) {
    return result->outcome;
}

const char *callwarden_result_text(const callwarden_result *result, const char *key) {
    return text_copy(result->arena, value_text(value_get(&result->value, key))).data;
}

int64_t callwarden_result_integer(const callwarden_result *result, const char *key) {
    return value_integer(value_get(&result->value, key));
}

static const char *text_or_empty(const callwarden_result *result, const char *key) {
    const char *text = callwarden_result_text(result, key);
    return text ? text : "";
}

const char *callwarden_result_code(const callwarden_result *result) {
    return text_or_empty(result, "code");
}

const char *callwarden_result_message(const callwarden_result *result) {
    return text_or_empty(result, "message");
}

const char *callwarden_result_json(const callwarden_result *result) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    /* The program's own locale may write a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    value_to_json(&json, &result->value);
    uselocale(before);
    freelocale(plain);
    return text_copy(result->arena, buffer_text(&json)).data;
}
