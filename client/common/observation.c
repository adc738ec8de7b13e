#include "client/common/observation.h"

#include "client/common/span.h"
#include "proto/wire/scan.h"

/* The broker reads 2 MiB of a value, and a message must also hold the other params. */
static const Bounds MOST = {4 << 20, MAX_MESSAGE_VALUES / 2};

static void add_part(Buffer *list, Text json) {
    if (!json.data)
        return;
    if (list->size > 1)
        buffer_add_char(list, ',');
    buffer_add_text(list, json);
}

static bool is_block(Text json) {
    static const char *const TYPES[] = {"\"text\"", "\"image\"", "\"audio\"", "\"resource\"",
                                        "\"resource_link\""};
    Text type = span_get(json, "type");
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (text_is(type, TYPES[i]))
            return true;
    return false;
}

static bool starts_with_block(Text list) {
    SpanWalk walk = span_items(list);
    return span_next(&walk) && is_block(walk.value);
}

static Text without_wrapping(Text result, Arena *arena) {
    Text structured = span_get(result, "structuredContent"),
         blocks = text_or(span_get(result, "content"), result);
    if (!structured.data && !starts_with_block(blocks))
        return result;
    CLEANUP(buffer_deinit) Buffer list = {0};
    buffer_add_char(&list, '[');
    add_part(&list, structured);
    for (SpanWalk walk = span_items(blocks); span_next(&walk);) {
        Text holder = text_or(span_get(walk.value, "resource"), walk.value);
        add_part(&list, is_block(walk.value) ? span_get(holder, "text") : walk.value);
        add_part(&list, span_get(holder, "uri"));
    }
    buffer_add_char(&list, ']');
    return text_copy(arena, buffer_text(&list));
}

/* It is scanned at the depth at which it will be sent. */
static bool can_be_sent(Value *value) {
    if (!value || value_canonicalize(value))
        return false;
    CLEANUP(buffer_deinit) Buffer packed = {0};
    for (int depth = 0; depth < 3; depth++)
        pack_array(&packed, 1);
    pack_value(&packed, value);
    return scan_message(&(Scan){0}, buffer_text(&packed), MOST) == SCAN_COMPLETE;
}

bool observation_add_value(Group *params, Text result, Arena *arena) {
    Text json = without_wrapping(result, arena);
    Value *value = json.size <= MOST.bytes ? span_decode(json, arena) : NULL;
    if (can_be_sent(value)) {
        group_value(params, "value", value);
        return true;
    }
    Text start = text_cut(json, MOST.bytes);
    group_text(params, "value", text_is_utf8(start) ? text_or(start, TEXT("")) : TEXT(""));
    return false;
}
