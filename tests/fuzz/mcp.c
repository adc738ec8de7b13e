/* Whatever a line holds, a server reads in it no call but the one that was judged. */
#include "client/mcp/line.h"
#include "client/mcp/page.h"
#include "proto/wire/json.h"
#include "tests/fuzz/fuzz.h"

static bool is_one_line(Text text) {
    return text.size && memchr(text.data, '\n', text.size) == text.data + text.size - 1 &&
           !memchr(text.data, '\r', text.size) && text_is_utf8(text);
}

static void check_passed(const HostLine *line, Text sent, Arena *arena) {
    Value message;
    Fault fault;
    MUST(is_one_line(sent));
    if (!value_from_json(sent, arena, &message, &fault)) {
        /* An error may name the id 1e19 in digits, which is JSON that jansson does not read. */
        MUST(line->kind == HOST_LINE_REFUSED && strstr(fault.message, "too big"));
        return;
    }
    MUST(!value_canonicalize(&message));
    Text method = value_text(value_get(&message, "method"));
    MUST(text_equal_folded(method, TEXT("tools/call")) == (line->kind == HOST_LINE_CALL));
    MUST(line->kind != HOST_LINE_REFUSED || !method.data);
    if (line->kind != HOST_LINE_CALL)
        return;
    const Value *params = value_get(&message, "params"), *arguments = value_get(params, "arguments");
    MUST(text_equal(value_text(value_get(params, "name")), line->tool));
    MUST(arguments ? value_equal(arguments, line->arguments) : line->arguments->via.map.size == 0);
}

/* Hiding tools from a list leaves JSON as JSON. */
static void check_page(Text text, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    Page page = page_read(text, arena);
    for (size_t i = 0; i < page.count; i++)
        page.tools[i].hidden = page.tools[i].json.size % 2;
    page_write(&page, &out);
    Value value;
    Fault fault;
    if (value_from_json(text, arena, &value, &fault))
        MUST(value_from_json(buffer_text(&out), arena, &value, &fault));
}

void fuzz(Text input, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer to_server = {0};
    CLEANUP(buffer_deinit) Buffer to_host = {0};
    Text text = take_until(&input, "\n");
    HostLine line = host_line_read(text, arena, &to_server, &to_host);
    if (line.kind != HOST_LINE_REFUSED || to_server.size)
        check_passed(&line, buffer_text(&to_server), arena);
    MUST(!to_host.size || (line.kind == HOST_LINE_REFUSED && is_one_line(buffer_text(&to_host))));

    check_page(text, arena);
    Text error = server_line_read(text, arena).error;
    MUST(!error.data || (text_is_utf8(error) && !memchr(error.data, '\0', error.size)));
}
