#include "proto/wire/message.h"

static bool is_id(const Value *value) {
    return value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER) && value->via.u64 <= UINT32_MAX;
}

static bool read_call(Message *message, Value *method_and_params) {
    message->method = value_text(&method_and_params[0]);
    message->params = &method_and_params[1];
    return message->method.data && value_is(message->params, MSGPACK_OBJECT_ARRAY);
}

bool message_decode(Text bytes, Arena *arena, Message *message) {
    Value whole;
    if (!value_decode(bytes, arena, &whole) || !is_id(value_at(&whole, 0)))
        return false;
    Value *parts = whole.via.array.ptr;
    uint64_t kind = parts[0].via.u64;
    *message = (Message){.kind = (MessageKind)kind};
    if (kind == MESSAGE_NOTIFICATION)
        return value_count(&whole) == 3 && read_call(message, &parts[1]);
    if (kind > MESSAGE_NOTIFICATION || value_count(&whole) != 4 || !is_id(&parts[1]))
        return false;

    message->id = (uint32_t)parts[1].via.u64;
    if (kind == MESSAGE_REQUEST)
        return read_call(message, &parts[2]);
    message->error = parts[2].type == MSGPACK_OBJECT_NIL ? NULL : &parts[2];
    message->result = &parts[3];
    return true;
}

bool message_can_start(Text bytes) {
    uint8_t first = bytes.size ? (uint8_t)bytes.data[0] : 0x94;
    return first == 0x93 || first == 0x94 || first == 0xdc || first == 0xdd;
}

uint32_t message_peek_id(Text bytes) {
    static const Text REQUEST_START = {"\x94\x00", 2};
    if (!text_starts_with(bytes, REQUEST_START) || bytes.size == REQUEST_START.size)
        return 0;
    const uint8_t *at = (const uint8_t *)bytes.data + REQUEST_START.size;
    if (at[0] < 0x80)
        return at[0];
    size_t width = at[0] >= 0xcc && at[0] <= 0xce ? 1U << (at[0] - 0xcc) : 0;
    uint32_t id = 0;
    if (REQUEST_START.size + width < bytes.size)
        for (size_t i = 1; i <= width; i++)
            id = id << 8 | at[i];
    return id;
}

static void begin_numbered(Buffer *out, MessageKind kind, uint32_t id) {
    pack_array(out, 4);
    pack_integer(out, kind);
    pack_integer(out, id);
}

static void begin_params(Buffer *out, const char *method) {
    pack_text(out, text_of(method));
    pack_array(out, 1);
}

void message_begin_request(Buffer *out, uint32_t id, const char *method) {
    begin_numbered(out, MESSAGE_REQUEST, id);
    begin_params(out, method);
}

void message_begin_notification(Buffer *out, const char *method) {
    pack_array(out, 3);
    pack_integer(out, MESSAGE_NOTIFICATION);
    begin_params(out, method);
}

void message_begin_result(Buffer *out, uint32_t id) {
    begin_numbered(out, MESSAGE_REPLY, id);
    pack_nil(out);
}

void message_pack_error(Buffer *out, uint32_t id, const Fault *fault) {
    /* A message may quote a path or a file, and stock clients refuse a string that is not UTF-8. */
    Fault sent = *fault;
    if (!text_is_utf8(text_of(sent.message)))
        for (char *c = sent.message; *c; c++)
            if (*c & 0x80)
                *c = '?';

    begin_numbered(out, MESSAGE_REPLY, id);
    Group error = group_begin_map(out);
    group_string(&error, "code", fault_code_name(sent.code));
    group_string(&error, "message", sent.message);
    group_end(&error);
    pack_nil(out);
}
