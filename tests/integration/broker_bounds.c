/* Each stated limit, at the limit and one past it. */
#include "tests/support/checks.h"

SUITE(broker_bounds);

/* A check with the id 7, up to its args: 11 values, nested 3 deep. */
#define CHECK_START                                                                                          \
    TEXT("\x94\x00\x07\xa5"                                                                                  \
         "check\x91\x83\xa4tool\xa1t\xaarequest_id\xa1r\xa4"                                                 \
         "args")

static Wire *send_check(Daemon *daemon, Text args) {
    Wire *wire = wire_open(daemon->agent_socket);
    wire_send(wire, CHECK_START);
    wire_send(wire, args);
    return wire;
}

static void assert_too_large(Daemon *daemon, Text args, const char *cause) {
    Wire *wire = send_check(daemon, args);
    Message reply = wire_receive(wire);
    cr_assert_eq(reply.id, 7);
    assert_contains(string_at(assert_like(reply.error, "{'code':'TOO_LARGE'}"), "message"), cause);
    cr_assert(wire_ends(wire));
    assert_like(assert_allowed(daemon, "'tool':'t'"), "{'count':2}");
}

static Text header(char format, size_t length) {
    char bytes[] = {format, (char)(length >> 24), (char)(length >> 16), (char)(length >> 8), (char)length};
    return text_copy(scratch_arena(), (Text){bytes, sizeof bytes});
}

Test(broker_bounds, a_message_of_16_mib) {
    Daemon *daemon = DAEMON();
    size_t room = (16 << 20) - CHECK_START.size - 5;
    Wire *wire = send_check(daemon, header('\xdb', room));
    wire_send(wire, text_of(repeated("x", room)));
    assert_like(wire_result(wire, 7), "{'decision':'allow'}");
    assert_too_large(daemon, header('\xdb', room + 1), "16 MiB");
    daemon_stop(daemon);
}

Test(broker_bounds, a_message_of_100000_values) {
    Daemon *daemon = DAEMON();
    size_t room = 100000 - 11 - 1;
    Wire *wire = send_check(daemon, header('\xdd', room));
    wire_send(wire, text_of(repeated("\x01", room)));
    assert_like(wire_result(wire, 7), "{'decision':'allow'}");
    assert_too_large(daemon, header('\xdd', room + 1), "100,000");
    daemon_stop(daemon);
}

Test(broker_bounds, a_message_nested_32_deep) {
    Daemon *daemon = DAEMON();
    const Value *answer =
        wire_result(send_check(daemon, text_of(formatted("%s\x01", repeated("\x91", 29)))), 7);
    assert_string(string_at(event_row(daemon, answer), "args"),
                  formatted("%s1%s", repeated("[", 29), repeated("]", 29)));
    assert_too_large(daemon, text_of(repeated("\x91", 30)), "32 deep");
    daemon_stop(daemon);
}

/* The text goes between before and after, in params that are sound otherwise. */
static void assert_length(Wire *wire, const char *method, const char *before, const char *after,
                          const char *key, size_t most) {
    const char *too_long = formatted("%sx", repeated("é", most / 2));
    assert_contains(assert_error(wire, "INVALID_PARAMS", method, "%s'%s'%s", before, too_long, after), key);
    ask(wire, method, "%s'%s'%s", before, repeated("é", most / 2), after);
}

static void assert_id(Wire *wire, const char *before, const char *after, const char *key) {
    assert_length(wire, "check", before, after, key, 256);
    assert_contains(assert_error(wire, "INVALID_PARAMS", "check", "%s''%s", before, after), key);
    assert_contains(assert_error(wire, "INVALID_PARAMS", "check", "%s'a\\u0000b'%s", before, after), key);
    ask(wire, "check", "%s'x'%s", before, after);
}

Test(broker_bounds, ids_actions_and_labels_of_1_to_256_bytes) {
    const char *keys[] = {"agent_id", "session_id", "user_id", "action", "call_id", "attempt", "approval_id"};
    Daemon *daemon = DAEMON();
    assert_id(daemon->agent, "{'tool':'t','request_id':", "}", "request_id");
    assert_id(daemon->agent, "{'tool':'t','request_id':'r','labels':[", "]}", "labels");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_id(daemon->agent, formatted("{'tool':'t','request_id':'r','%s':", keys[i]), "}", keys[i]);
    daemon_stop(daemon);
}

Test(broker_bounds, resources_and_notes_of_4_kib) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    assert_length(daemon->agent, "check", "{'tool':'t','request_id':'r','resource':", "}", "resource", 4096);
    const char *id = assert_held(daemon, "'tool':'pay'");
    assert_length(daemon->admin, "approve", formatted("{'id':'%s','note':", id), "}", "note", 4096);
    assert_string(string_at(approval_row(daemon, id), "note"), repeated("é", 2048));
    assert_length(daemon->admin, "grant", "{'request_id':'r','tiers':['*'],'note':", "}", "note", 4096);
    assert_length(daemon->admin, "pause", "{'all':true,'note':", "}", "note", 4096);
    daemon_stop(daemon);
}

Test(broker_bounds, a_tool_name_of_1_to_128_characters) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'%s'", repeated("x", 128));
    assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':'%s'", repeated("x", 129));
    assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':''");
    const Value *huge = assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':'%s'", repeated("☃", 400000));
    const char *row = json_text(event_row(daemon, huge));
    cr_assert(strlen(row) < 20000 && strlen(json_text(huge)) < 2000 && text_is_utf8(text_of(row)));
    daemon_stop(daemon);
}

static const Value *args_kept(Daemon *daemon, const char *text) {
    return json_at(event_row(daemon, assert_allowed(daemon, "'tool':'t','args':'%s'", text)), "args");
}

Test(broker_bounds, audit_args_of_16_kib_are_whole_and_longer_ones_cut_with_a_digest) {
    Daemon *daemon = DAEMON();
    const char *fitting = repeated("é", (16384 - 2) / 2);
    assert_like(args_kept(daemon, fitting), "'%s'", fitting);
    const Value *first = args_kept(daemon, formatted("%sa", fitting));
    cr_assert_leq(strlen(json_text(first)), 16384);
    assert_contains(string_at(first, "$cut.start"), "ééé");
    cr_assert_str_neq(string_at(args_kept(daemon, formatted("%sb", fitting)), "$cut.digest"),
                      string_at(first, "$cut.digest"));
    assert_like(args_kept(daemon, formatted("%sa", fitting)), "%s",
                formatted("{'$cut':{'digest':'%s'}}", string_at(first, "$cut.digest")));
    cr_assert_leq(strlen(json_text(args_kept(daemon, repeated("\\u0001\\\\", 9000)))), 16384);
    daemon_stop(daemon);
}

static const Value *details_kept(Daemon *daemon, size_t size) {
    const char *text = repeated("x", size - strlen("{'k':''}"));
    const Value *logged =
        ask(daemon->agent, "record", "{'type':'app.x','request_id':'r','details':{'k':'%s'}}", text);
    return json_at(event_row(daemon, logged), "details");
}

Test(broker_bounds, audit_details_of_16_kib) {
    Daemon *daemon = DAEMON();
    cr_assert_eq(strlen(json_text(details_kept(daemon, 16384))), 16384);
    cr_assert_eq(strlen(string_at(details_kept(daemon, 16385), "$cut.digest")), 64);
    const Value *answer =
        assert_allowed(daemon, "'tool':'t','options':{'deny':[%s'x']}", repeated("'abcdefgh',", 5000));
    cr_assert_leq(strlen(string_at(event_row(daemon, answer), "details")), 16384);
    daemon_stop(daemon);
}

Test(broker_bounds, an_approvals_arguments_are_never_cut) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [write]");
    const char *text = repeated("\\u0001x", 1 << 19);
    const char *id = assert_held(daemon, "'tool':'write','args':['%s','end']", text);
    assert_like(json_at(approval_row(daemon, id), "args"), "['%s','end']", text);
    approve(daemon, id);
    assert_denied(daemon, "APPROVAL_MISMATCH", "'tool':'write','args':['%s','End'],'approval_id':'%s'", text,
                  id);
    assert_allowed(daemon, "'tool':'write','args':['%s','end'],'approval_id':'%s'", text, id);
    daemon_stop(daemon);
}

Test(broker_bounds, a_request_has_100_pending_approvals) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *first = assert_held(daemon, "'tool':'pay'");
    cr_assert_eq(count_answers(daemon, 99, "'tool':'pay','args':%d", "{'decision':'escalate'}"), 99);
    assert_denied(daemon, "APPROVAL_QUEUE_FULL", "'tool':'pay','args':'one more'");
    daemon_restart(daemon);
    assert_denied(daemon, "APPROVAL_QUEUE_FULL", "'tool':'pay','args':'one more'");
    assert_string(assert_held(daemon, "'tool':'pay'"), first);
    assert_held(daemon, "'tool':'pay','request_id':'other'");
    approve(daemon, first);
    assert_held(daemon, "'tool':'pay','args':'one more'");
    daemon_stop(daemon);
}

Test(broker_bounds, amounts_from_0_to_ten_to_the_twelfth) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'t','risk':{'amount':0}");
    assert_allowed(daemon, "'tool':'t','risk':{'amount':1000000000000}");
    assert_denied(daemon, "RISK_INVALID", "'tool':'t','risk':{'amount':'1000000000000.000001'}");
    assert_denied(daemon, "RISK_INVALID", "'tool':'t','risk':{'amount':-0.000001}");
    daemon_stop(daemon);
}

Test(broker_bounds, a_page_has_100_rows_unless_it_asks_for_up_to_1000) {
    Daemon *daemon = DAEMON();
    count_answers(daemon, 1001, "'tool':'t'", "{}");
    cr_assert_eq(value_count(member(ask(daemon->admin, "events", "{}"), "events")), 100);
    cr_assert_eq(value_count(member(ask(daemon->admin, "events", "{'limit':1000}"), "events")), 1000);
    assert_like(ask(daemon->admin, "events", "{'limit':1001}"), "{'next':1000}");
    daemon_stop(daemon);
}

Test(broker_bounds, arguments_too_large_to_store_open_no_approval) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *large[] = {formatted("'%s'", repeated("x", (4 << 20) - 1)),
                           formatted("'%s'", repeated("\\u0001", 700000)),
                           formatted("{'a':[%s0.5]}", repeated("0.5,", 20000))};
    for (size_t i = 0; i < COUNT_OF(large); i++) {
        assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "check",
                                     "{'tool':'pay','request_id':'r','args':%s}", large[i]),
                        "4 MiB");
        assert_allowed(daemon, "'tool':'other','args':%s", large[i]);
    }
    assert_held(daemon, "'tool':'pay','args':[%s1]", repeated("0.5,", 20000));
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals"), 1);
    daemon_stop(daemon);
}
