#include "client/common/span.h"
#include "client/mcp/line.h"
#include "proto/wire/json.h"

enum {
    MAX_ERROR_BYTES = 1024
};

Text line_id(const Value *id, Arena *arena) {
    if (!value_is_number(id) && !value_text(id).data)
        return NO_TEXT;
    CLEANUP(buffer_deinit) Buffer json = {0};
    Value canonical = *id;
    value_canonicalize(&canonical);
    value_to_json(&json, &canonical);
    return text_copy(arena, buffer_text(&json));
}

static Text error_text(Text json, Arena *arena) {
    Text text = text_or(value_text(span_decode(json, arena)), TEXT(""));
    text.size = strnlen(text.data, text.size);
    return text.size ? text_cut(text, MAX_ERROR_BYTES) : TEXT("The server reported an error");
}

static Text first_text(Text content) {
    Text text = NO_TEXT;
    for (SpanWalk walk = span_items(content); !text.data && span_next(&walk);)
        text = span_get(walk.value, "text");
    return text;
}

static void read_result(ServerLine *line, Arena *arena) {
    line->kind = SERVER_LINE_RESULT;
    for (SpanWalk walk = span_members(line->result); span_next(&walk);) {
        if (text_is(walk.key, "isError") && text_is(walk.value, "true")) {
            line->kind = SERVER_LINE_FAILURE;
            line->error = error_text(first_text(span_get(line->result, "content")), arena);
            return;
        }
        if (text_is(walk.key, "resultType") && text_is(walk.value, "\"input_required\""))
            line->kind = SERVER_LINE_INPUT_REQUIRED;
    }
    if (line->kind == SERVER_LINE_INPUT_REQUIRED)
        line->request_state = value_text(span_decode(span_get(line->result, "requestState"), arena));
}

ServerLine server_line_read(Text text, Arena *arena) {
    Text id = NO_TEXT, result = NO_TEXT, error = NO_TEXT;
    for (SpanWalk walk = span_members(text); span_next(&walk);) {
        if (text_is(walk.key, "id"))
            id = walk.value;
        else if (text_is(walk.key, "result"))
            result = walk.value;
        else if (text_is(walk.key, "error") && !text_is(walk.value, "null"))
            error = walk.value;
    }
    ServerLine line = {SERVER_LINE_OTHER, line_id(span_decode(id, arena), arena), result};
    if (line.id.data && error.data) {
        line.kind = SERVER_LINE_FAILURE;
        line.error = error_text(span_get(error, "message"), arena);
    } else if (line.id.data && result.data) {
        read_result(&line, arena);
    }
    return line;
}
