#include "client/common/span.h"
#include "client/mcp/line.h"
#include "client/mcp/page.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"
#include "tests/support/suite.h"

#include <stdlib.h>

static Arena arena;
static Buffer to_server, to_host;

static void set_up(void) {
    arena_init(&arena);
}

static void tear_down(void) {
    arena_deinit(&arena);
    buffer_deinit(&to_server);
    buffer_deinit(&to_host);
}

SUITE(mcp_lines, .init = set_up, .fini = tear_down);

#define CALL(params) "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"tools/call\",\"params\":" params "}"
#define CALL_WITH(arguments) CALL("{\"name\":\"pay\",\"arguments\":" arguments "}")

static HostLine read_text(Text line) {
    to_server.size = to_host.size = 0;
    return host_line_read(line, &arena, &to_server, &to_host);
}

static HostLine from_host(const char *line) {
    return read_text(text_of(line));
}

static ServerLine from_server(const char *line) {
    return server_line_read(text_of(line), &arena);
}

static Text json_of(const Value *value) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    value_to_json(&json, value);
    return text_copy(&arena, buffer_text(&json));
}

static void assert_refused(const char *line, const char *cause) {
    cr_assert_eq(from_host(line).kind, HOST_LINE_REFUSED, "%s", line);
    cr_assert_eq(to_server.size, 0, "%s", line);
    assert_contains(buffer_string(&to_host), cause);
    cr_assert(span_decode(buffer_text(&to_host), &arena), "%s", to_host.data);
}

Test(mcp_lines, a_call_gives_its_id_tool_and_canonical_arguments) {
    HostLine line = from_host(CALL_WITH("{\"to\":\"a\",\"amount\":5.0}"));
    cr_assert_eq(line.kind, HOST_LINE_CALL);
    assert_text(line.id, "7");
    assert_text(line.tool, "pay");
    assert_text(json_of(line.arguments), "{\"amount\":5,\"to\":\"a\"}");
    cr_assert(!line.continues && !line.wants_task && !to_host.size);
    assert_text(json_of(from_host(CALL("{\"name\":\"pay\"}")).arguments), "{}");
}

Test(mcp_lines, escapes_do_not_hide_a_call) {
    HostLine line =
        from_host("{\"id\":0,\"m\\u0065thod\":\"tools\\/call\",\"params\":{\"name\":\"p\\u0061y\"}}");
    cr_assert_eq(line.kind, HOST_LINE_CALL);
    assert_text(line.tool, "pay");
}

Test(mcp_lines, numbers_reach_the_server_as_typed) {
#define NUMBERS CALL_WITH("{\"n\":[9007199254740993,1.0,0.1,-0.0,1E+2,0.10000000000000001]}")
    assert_contains(json_of(from_host(NUMBERS).arguments).data, "[9007199254740993,1,0.1,");
    assert_text(buffer_text(&to_server), NUMBERS "\n");
}

Test(mcp_lines, nothing_that_breaks_a_line_reaches_the_server) {
    cr_assert_eq(from_host("{\"method\":\"ping\",\"x\":\r" CALL_WITH("{}") "\r}").kind, HOST_LINE_OTHER);
    assert_text(buffer_text(&to_server), "{\"method\":\"ping\",\"x\":" CALL_WITH("{}") "}\n");
    from_host(CALL_WITH("{\"t\":\"\xe2\x80\xa8\xe2\x80\xa9\xc2\x85\xc3\xa9\"}"));
    assert_text(buffer_text(&to_server), CALL_WITH("{\"t\":\"\\u2028\\u2029\\u0085\xc3\xa9\"}") "\n");
}

Test(mcp_lines, a_byte_order_mark_crlf_and_blank_lines_are_ordinary) {
    cr_assert_eq(from_host("\xef\xbb\xbf" CALL_WITH("{}") " \r").kind, HOST_LINE_CALL);
    assert_text(buffer_text(&to_server), CALL_WITH("{}") "\n");
    from_host(" \r");
    cr_assert(!to_server.size && !to_host.size);
}

Test(mcp_lines, a_call_that_parsers_read_differently_is_refused_for_the_model_to_read) {
    const char *cases[][2] = {
        {CALL_WITH("{\"a\":1,\"\\u0061\":2}"), "duplicate"},
        {CALL("{\"name\":\"a\",\"name\":\"b\"}"), "duplicate"},
        {CALL_WITH("{\"path\":1,\"z\":0,\"PATH\":2}"), "differ only in case"},
        {CALL_WITH("{\"source\":1,\"\xc5\xbfource\":2}"), "differ only in case"},
        {CALL("{\"name\":\"a\",\"Name\":\"b\"}"), "lower case"},
        {CALL("{\"name\":\"a\",\"argument\xc5\xbf\":{}}"), "lower case"},
        {CALL_WITH("{\"n\":NaN}"), "not valid JSON"},
        {CALL_WITH("{\"n\":1e999}"), "overflow"},
        {CALL_WITH("{\"n\":123456789012345678901234567890}"), "too big"},
        {CALL_WITH("{\"t\":\"\\ud800\"}"), "Unicode"},
        {CALL_WITH("{\"t\":\"\\\xc3\xa9\"}"), "escape"},
        {CALL_WITH("{\"t\":\"\xff\"}"), "UTF-8"},
        {CALL_WITH("\"{}\""), "must be an object"},
        {CALL("{\"name\":[\"pay\"]}"), "name"},
        {CALL("[\"pay\"]"), "name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(cases[i][0], cases[i][1]);
        assert_contains(to_host.data, "\"id\":7,\"result\":{\"resultType\":\"complete\",\"isError\":true");
    }
}

Test(mcp_lines, other_doubtful_lines_get_an_error) {
    assert_refused("hello", "\"2.0\",\"error\":{\"code\":-32700");
    assert_refused("5", "must be an object");
    assert_refused("{\"method\":\"ping\"}\r" CALL_WITH("{}"), "not valid JSON");
    assert_refused("{\"id\":1,\"method\":\"tools/call\",\"method\":\"ping\"}", "\"id\":1,\"error\"");
    assert_refused("{\"id\":1,\"method\":\"ping\",\"Method\":\"tools/call\"}", "lower case");
    assert_refused("{\"id\":1,\"method\":\" Tools/Call\"}", "spelled");
    assert_refused("{\"id\":1,\"method\":\"tools/call\\u0000\"}", "NUL");
    assert_refused("{\"id\":1,\"method\":[\"tools/call\"]}", "string");
    assert_refused("{\"method\":\"tools/call\",\"params\":{\"name\":\"pay\"}}", "its id");
    assert_refused("{\"id\":null,\"method\":\"tools/call\",\"params\":{\"name\":\"pay\"}}", "its id");
}

Test(mcp_lines, each_request_of_a_batch_gets_an_error) {
    assert_refused("[" CALL_WITH("{}") ",{\"method\":\"x\"},{\"id\":\"b\",\"method\":\"ping\"}]", "batches");
    const Value *answers = span_decode(buffer_text(&to_host), &arena);
    cr_assert_eq(value_count(answers), 2);
    assert_text(value_text(value_get(value_at(answers, 1), "id")), "b");
    assert_refused("[]", "\"2.0\",\"error\"");
}

Test(mcp_lines, a_server_is_told_of_a_response_that_could_not_pass) {
    cr_assert_eq(from_host("{\"id\":3,\"result\":{\"a\":1,\"a\":2}}").kind, HOST_LINE_REFUSED);
    assert_contains(buffer_string(&to_server), "\"id\":3,\"error\"");
    cr_assert_eq(to_host.size, 0);
}

Test(mcp_lines, a_line_may_be_as_long_as_a_message_to_the_broker) {
    for (size_t extra = 0; extra < 2; extra++) {
        CLEANUP(buffer_deinit) Buffer line = {0};
        Text end = TEXT("\"},\"method\":\"tools/call\",\"id\":7}");
        buffer_add_text(&line, TEXT("{\"params\":{\"name\":\""));
        size_t filling = MAX_MESSAGE_BYTES + extra - line.size - end.size;
        memset(buffer_reserve(&line, filling), 'x', filling);
        line.size += filling;
        buffer_add_text(&line, end);
        cr_assert_eq(read_text(buffer_text(&line)).kind, extra ? HOST_LINE_REFUSED : HOST_LINE_CALL);
    }
    assert_contains(buffer_string(&to_host), "\"id\":7,\"result\"");
    assert_contains(to_host.data, "longer than 16 MiB");
}

Test(mcp_lines, lists_cancels_and_continuations_are_told_apart) {
    cr_assert_eq(from_host("{\"id\":1,\"method\":\"tools/list\"}").kind, HOST_LINE_LIST);
    cr_assert_eq(from_host("{\"id\":1,\"result\":{}}").id.data, NULL);
    HostLine line = from_host("{\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":\"7\"}}");
    cr_assert_eq(line.kind, HOST_LINE_CANCEL);
    assert_text(line.id, "\"7\"");
    line = from_host(CALL("{\"name\":\"pay\",\"requestState\":\"s\"}"));
    cr_assert(line.continues && text_is(line.request_state, "s"));
    cr_assert(from_host(CALL("{\"name\":\"pay\",\"inputResponses\":{}}")).continues);
}

static void mutate(Buffer *line, unsigned *seed) {
    static const char BYTES[] = "{}[]\",:\\\r\n\0 a1\xe2\xff";
    size_t at = (size_t)rand_r(seed) % line->size;
    if (rand_r(seed) % 8)
        line->data[at] = BYTES[(size_t)rand_r(seed) % (sizeof BYTES - 1)];
    else
        line->size = at + 1;
}

Test(mcp_lines, what_is_passed_on_is_one_line_that_means_what_was_judged) {
    unsigned seed = 6, calls = 0;
    for (int round = 0; round < 20000; round++) {
        CLEANUP(buffer_deinit) Buffer text = {0};
        buffer_add_text(&text, TEXT(CALL_WITH("{\"a\": [1, {\"b\": \"\xe2\x80\xa8\\\\\"}],  \"c\": 0.5}")));
        for (int changes = 1 + rand_r(&seed) % 3; changes--;)
            mutate(&text, &seed);
        server_line_read(buffer_text(&text), &arena);
        HostLine first = read_text(buffer_text(&text));
        cr_assert(!to_host.size || span_decode(buffer_text(&to_host), &arena));
        if (first.kind == HOST_LINE_REFUSED)
            continue;
        Text sent = text_copy(&arena, buffer_text(&to_server));
        cr_assert_eq(strcspn(sent.data, "\r\n"), sent.size - 1);
        HostLine second = read_text(sent);
        cr_assert(first.kind == second.kind && text_equal(first.tool, second.tool));
        cr_assert(value_equal(first.arguments, second.arguments));
        calls += first.kind == HOST_LINE_CALL;
    }
    cr_assert_gt(calls, 500);
}

Test(mcp_lines, equal_ids_match_however_they_are_written) {
    assert_text(from_server("{\"id\": 7.0, \"result\": {}}").id, "7");
    assert_text(from_server("{\"result\":{\"id\":1},\"id\":\"\\u00e9\"}\r").id, "\"\xc3\xa9\"");
}

Test(mcp_lines, a_response_gives_the_outcome) {
    cr_assert_eq(from_server("{\"id\":1,\"method\":\"roots/list\"}").kind, SERVER_LINE_OTHER);
    cr_assert_eq(from_server("Listening on stdio").kind, SERVER_LINE_OTHER);
    cr_assert_eq(from_server("{\"id\":1,\"result\":{\"a\":{\"isError\":true}},\"error\":null}").kind,
                 SERVER_LINE_RESULT);
    cr_assert_eq(from_server("{\"result\":{\"n\":NaN,\"t\":\"\\ud83d}\\\"\\\\\"},\"id\":1}").kind,
                 SERVER_LINE_RESULT);
    assert_text(from_server("{\"id\":1,\"error\":{\"message\":\"no\\u0000pe\"}}").error, "no");
    assert_text(
        from_server("{\"id\":1,\"result\":{\"content\":[{},{\"text\":\"x\"}],\"isError\":true}}").error, "x");
    assert_text(from_server("{\"id\":1,\"result\":{\"isError\":true}}").error,
                "The server reported an error");
    ServerLine line =
        from_server("{\"id\":1,\"result\":{\"requestState\":\"s\",\"resultType\":\"input_required\"}}");
    cr_assert(line.kind == SERVER_LINE_INPUT_REQUIRED && text_is(line.request_state, "s"));
}

Test(mcp_lines, a_page_loses_its_hidden_tools_and_nothing_else) {
    Page page =
        page_read(TEXT("{\"result\":{\"tools\":[{\"name\":\"a\"}, {\"max\":18446744073709551616,"
                       "\"name\":\"b\"},{\"name\":\"c\"}],\"nextCursor\":\"2\",\"cacheScope\":\"public\"}}"),
                  &arena);
    cr_assert_eq(page.count, 3);
    assert_text(page.tools[1].name, "b");
    page.tools[0].hidden = page.tools[2].hidden = true;
    page_write(&page, &to_host);
    assert_text(buffer_text(&to_host),
                "{\"result\":{\"tools\":[{\"max\":18446744073709551616,\"name\":\"b\"}],"
                "\"nextCursor\":\"2\",\"cacheScope\":\"private\"}}\n");
}

Test(mcp_lines, an_answer_without_tools_is_left_alone) {
    Page page = page_read(TEXT("{\"id\":1,\"error\":{}}"), &arena);
    page_write(&page, &to_host);
    assert_text(buffer_text(&to_host), "{\"id\":1,\"error\":{}}\n");
}
