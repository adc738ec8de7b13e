#include "broker/audit/remask.h"

#include "proto/wire/json.h"

#define FLAG "\"masked\":true"

static Text json_of(const Value *value, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    value_to_json(&json, value);
    return text_copy(arena, buffer_text(&json));
}

/* For what cannot be parsed exactly, such as an integer of 64 bits. It is kept in the form of a cut value. */
static Text remask_as_text(const MaskRules *rules, Text json, Secrets *secrets, Arena *arena) {
    Value masked = value_of_text(mask_text(rules, json, secrets, arena));
    if (value_text(&masked).data == json.data)
        return json;
    return text_format(arena, "{\"$cut\":{\"start\":%s}}", json_of(&masked, arena).data);
}

Text remask_json(const MaskRules *rules, Text json, Secrets *secrets, Arena *arena) {
    Value value;
    Fault fault;
    if (!json.data)
        return json;
    if (!value_from_json(json, arena, &value, &fault))
        return remask_as_text(rules, json, secrets, arena);
    const Value *masked = mask_value(rules, &value, secrets, arena);
    return masked == &value ? json : json_of(masked, arena);
}

Text remask_outcome(const MaskRules *rules, Text details, bool had_secrets, Text secrets, Arena *arena) {
    Value value = {0};
    Fault fault;
    if (!details.data || !value_from_json(details, arena, &value, &fault))
        return remask_json(rules, details, NULL, arena);
    const Value *cut = value_get(&value, "$cut");
    Value *error = (Value *)(cut ? value_get(cut, "start") : value_get(&value, "error"));
    Text before = value_text(error);
    if (!before.size)
        return details;
    Text after =
        had_secrets && !secrets.data ? TEXT(ERROR_WITHHELD) : mask_error(rules, before, secrets, arena);
    *error = value_of_text(after);
    return text_equal(before, after) ? details : json_of(&value, arena);
}

bool details_say_masked(Text details) {
    return details.data && memmem(details.data, details.size, FLAG, strlen(FLAG));
}

/* These repeat parts of the arguments, with nothing around them by which a secret could be known. */
static bool quotes_arguments(Text key) {
    return text_is(key, "parts") || text_is(key, "links") || text_is(key, "folders") || text_is(key, "$cut");
}

Text details_with_masked(Text details, Arena *arena) {
    Value old = {0};
    Fault fault;
    if (!details.data || !value_from_json(details, arena, &old, &fault) || old.type != MSGPACK_OBJECT_MAP)
        return details;
    msgpack_object_kv *members = arena_new(arena, (old.via.map.size + 1) * sizeof *members);
    uint32_t count = 0;
    for (const msgpack_object_kv *member = old.via.map.ptr; member < old.via.map.ptr + old.via.map.size;
         member++) {
        Text key = value_text(&member->key);
        if (!quotes_arguments(key) && !text_is(key, "masked"))
            members[count++] = *member;
        else if (text_is(key, "$cut")) /* a replay must still know that they are incomplete */
            members[count++] = (msgpack_object_kv){member->key, {.type = MSGPACK_OBJECT_MAP}};
    }
    members[count++] = (msgpack_object_kv){value_of_text(TEXT("masked")),
                                           {.type = MSGPACK_OBJECT_BOOLEAN, .via.boolean = true}};
    return json_of(&(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {count, members}}, arena);
}
