#include "client/mcp/answer.h"

#include "proto/wire/json.h"

static void begin_response(Buffer *out, Text id) {
    buffer_add_text(out, TEXT("{\"jsonrpc\":\"2.0\""));
    if (id.data)
        buffer_format(out, ",\"id\":%.*s", TEXT_ARGS(id));
}

void answer_error(Buffer *out, Text id, RpcError code, Text message) {
    begin_response(out, id);
    buffer_format(out, ",\"error\":{\"code\":%d,\"message\":", code);
    text_to_json(out, message);
    buffer_add_text(out, TEXT("}}"));
}

/*
 * The one shape that clients of both generations accept: the newer need resultType, and the older would
 * hold structuredContent to the tool's output schema, so the code goes in _meta.
 */
void answer_refusal(Buffer *out, Text id, Text code, Text message) {
    begin_response(out, id);
    buffer_add_text(out, TEXT(",\"result\":{\"resultType\":\"complete\",\"isError\":true,"
                              "\"content\":[{\"type\":\"text\",\"text\":"));
    text_to_json(out, message);
    buffer_add_text(out, TEXT("}],\"_meta\":{\"callwarden/code\":"));
    text_to_json(out, code);
    buffer_add_text(out, TEXT("}}}"));
}
