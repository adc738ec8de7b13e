/*
 * The server must not be able to read a line differently from the guard. So a line passes only if it is
 * strict JSON with no key that another parser could take for a second one, and it is rewritten without
 * anything that some reader takes for a line break. Its tokens stay as they were typed, so that no number
 * loses a digit or its type.
 */
#include "client/common/span.h"
#include "client/mcp/answer.h"
#include "client/mcp/line.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <stdlib.h>

#define CALL_METHOD TEXT("tools/call")

typedef struct Substitution {
    const char *from;
    const char *to;
} Substitution;

static const Substitution LINE_BREAKS[] = {
    {"\r", ""}, {"\n", ""}, {"\xc2\x85", "\\u0085"}, {"\xe2\x80\xa8", "\\u2028"}, {"\xe2\x80\xa9", "\\u2029"},
};

/* Go's decoder ignores case in keys, and counts the long s and the Kelvin sign as these letters. */
static const Substitution LOOKALIKES[] = {{"\xc5\xbf", "s"}, {"\xe2\x84\xaa", "k"}};

static void add_substituted(Buffer *out, Text text, const Substitution *table, size_t count) {
    size_t written = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] >= ' ' && text.data[at] <= '~')
            continue;
        for (const Substitution *row = table; row < table + count; row++) {
            if (!text_starts_with((Text){text.data + at, text.size - at}, text_of(row->from)))
                continue;
            buffer_add(out, text.data + written, at - written);
            buffer_add_text(out, text_of(row->to));
            written = at + strlen(row->from);
        }
    }
    buffer_add(out, text.data + written, text.size - written);
}

/* In valid JSON, CR and LF stand only between tokens, and the other breaks only in strings. */
static void add_as_one_line(Buffer *out, Text json) {
    add_substituted(out, json, LINE_BREAKS, COUNT_OF(LINE_BREAKS));
    buffer_add_char(out, '\n');
}

static Text key_at(const Value *map, size_t index) {
    return value_text(&map->via.map.ptr[index].key);
}

static Text fold(Text key, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer plain = {0};
    add_substituted(&plain, key, LOOKALIKES, COUNT_OF(LOOKALIKES));
    return text_lower(arena, buffer_text(&plain));
}

static int compare_texts(const void *a, const void *b) {
    return text_compare(*(const Text *)a, *(const Text *)b);
}

static bool has_twin_keys(const Value *map, Arena *arena) {
    size_t count = map->via.map.size;
    if (count < 2)
        return false;
    Text *keys = arena_new(arena, count * sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = fold(key_at(map, i), arena);
    qsort(keys, count, sizeof *keys, compare_texts);
    for (size_t i = 1; i < count; i++)
        if (text_equal(keys[i - 1], keys[i]))
            return true;
    return false;
}

static bool misspells(const Value *map, const char *const *names, size_t count, Arena *arena) {
    for (size_t i = 0; i < map->via.map.size; i++) {
        Text key = key_at(map, i), folded = fold(key, arena);
        for (size_t n = 0; n < count; n++)
            if (text_is(folded, names[n]) && !text_is(key, names[n]))
                return true;
    }
    return false;
}

/* These return NULL, or what is wrong. */
static const char *read_call(HostLine *line, const Value *params, Arena *arena) {
    static const char *const JUDGED[] = {"name", "arguments"};
    line->tool = value_text(value_get(params, "name"));
    if (!line->id.data)
        return "tools/call needs a string or a number as its id";
    if (!line->tool.data)
        return "tools/call needs the tool's name as a string";
    if (misspells(params, JUDGED, COUNT_OF(JUDGED), arena))
        return "\"name\" and \"arguments\" must be in lower case";

    const Value *given = value_get(params, "arguments");
    Value *arguments = arena_new(arena, sizeof *arguments);
    *arguments = given ? *given : (Value){.type = MSGPACK_OBJECT_MAP};
    if (!value_is(arguments, MSGPACK_OBJECT_MAP))
        return "the arguments must be an object";
    if (has_twin_keys(arguments, arena))
        return "the names of two arguments differ only in case";

    line->kind = HOST_LINE_CALL;
    line->arguments = arguments;
    line->request_state = value_text(value_get(params, "requestState"));
    line->continues = line->request_state.data || value_get(params, "inputResponses");
    line->wants_task = value_get(params, "task") != NULL;
    return value_canonicalize(arguments);
}

static const char *read_message(HostLine *line, const Value *message, Arena *arena) {
    static const char *const JUDGED[] = {"method", "params"};
    if (!value_is(message, MSGPACK_OBJECT_MAP))
        return "a message must be an object";
    if (misspells(message, JUDGED, COUNT_OF(JUDGED), arena))
        return "\"method\" and \"params\" must be in lower case";
    if (!value_get(message, "method"))
        return NULL;

    Text method = value_text(value_get(message, "method"));
    const Value *params = value_get(message, "params");
    line->id = line_id(value_get(message, "id"), arena);
    if (text_equal(method, CALL_METHOD))
        return read_call(line, params, arena);
    if (!method.data || memchr(method.data, '\0', method.size))
        return "the method must be a string without NUL";
    if (text_equal(fold(text_trim(method), arena), CALL_METHOD))
        return "the method must be spelled tools/call";
    if (text_is(method, "tools/list") && line->id.data)
        line->kind = HOST_LINE_LIST;
    if (text_is(method, "notifications/cancelled") && !line->id.data)
        *line = (HostLine){HOST_LINE_CANCEL, line_id(value_get(params, "requestId"), arena)};
    return NULL;
}

static Text id_of(Text message, Arena *arena) {
    return line_id(span_decode(span_get(message, "id"), arena), arena);
}

/* Answers a refused line with an error, to whichever side the line shows to be waiting for one. */
static void refuse(Text text, RpcError code, Text problem, Arena *arena, Buffer *to_server, Buffer *to_host) {
    CLEANUP(buffer_deinit) Buffer answer = {0};
    Text id = id_of(text, arena), method = span_get(text, "method");
    Text message = text_format(arena, "callwarden did not pass this on: %.*s.", TEXT_ARGS(problem));
    bool responds = !method.data && (span_get(text, "result").data || span_get(text, "error").data);
    if (id.data && text_equal(value_text(span_decode(method, arena)), CALL_METHOD))
        answer_refusal(&answer, id, text_of(fault_code_name(FAULT_INVALID_PARAMS)), message);
    else
        answer_error(&answer, id, code, message);
    add_as_one_line(id.data && responds ? to_server : to_host, buffer_text(&answer));
}

static void refuse_batch(Text batch, Arena *arena, Buffer *to_host) {
    Text message = TEXT("callwarden does not pass on batches: send one message on each line.");
    size_t answered = 0;
    for (SpanWalk walk = span_items(batch); span_next(&walk);) {
        Text id = span_get(walk.value, "method").data ? id_of(walk.value, arena) : NO_TEXT;
        if (!id.data)
            continue;
        buffer_add_char(to_host, answered++ ? ',' : '[');
        answer_error(to_host, id, RPC_INVALID_REQUEST, message);
    }
    if (!answered)
        answer_error(to_host, NO_TEXT, RPC_INVALID_REQUEST, message);
    buffer_add_text(to_host, answered ? TEXT("]\n") : TEXT("\n"));
}

static bool parse(Text text, Arena *arena, Value *message, Fault *fault) {
    if (text.size > MAX_MESSAGE_BYTES)
        return FAIL(fault, FAULT_TOO_LARGE, "the message is longer than %d MiB", MAX_MESSAGE_BYTES >> 20);
    if (!text_is_utf8(text))
        return FAIL(fault, FAULT_INVALID_PARAMS, "the message is not UTF-8");
    if (memchr(text.data, '\0', text.size))
        return FAIL(fault, FAULT_INVALID_PARAMS, "the message holds a NUL byte");
    return value_from_json(text, arena, message, fault);
}

/* The parser quotes the input, and may stop inside a character. */
static Text whole_characters(Text text) {
    while (!text_is_utf8(text))
        text.size--;
    return text;
}

HostLine host_line_read(Text text, Arena *arena, Buffer *to_server, Buffer *to_host) {
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text = (Text){text.data + BYTE_ORDER_MARK.size, text.size - BYTE_ORDER_MARK.size};
    text = text_trim(text);
    if (!text.size)
        return (HostLine){HOST_LINE_REFUSED};

    HostLine line = {HOST_LINE_OTHER};
    Value message;
    Fault fault;
    const char *problem = NULL;
    if (text.data[0] == '[') {
        refuse_batch(text, arena, to_host);
    } else if (!parse(text, arena, &message, &fault)) {
        refuse(text, RPC_PARSE_ERROR, whole_characters(text_of(fault.message)), arena, to_server, to_host);
    } else if ((problem = read_message(&line, &message, arena))) {
        refuse(text, RPC_INVALID_REQUEST, text_of(problem), arena, to_server, to_host);
    } else {
        add_as_one_line(to_server, text);
        return line;
    }
    return (HostLine){HOST_LINE_REFUSED};
}
