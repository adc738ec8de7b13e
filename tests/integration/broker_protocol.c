/* Envelopes, errors, and who may ask what. */
#include "tests/support/checks.h"

#include <sys/socket.h>

SUITE(broker_protocol);

static void send_json(Wire *wire, const char *json) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    pack_value(&out, json_value("%s", json));
    wire_send(wire, buffer_text(&out));
}

Test(broker_protocol, hello_lists_what_each_socket_offers) {
    Daemon *daemon = DAEMON();
    const Value *agent = ask(daemon->agent, "hello", "{}"), *admin = ask(daemon->admin, "hello", "{}");
    assert_like(agent, "{'protocol':1,'version':'" CALLWARDEN_VERSION "','role':'agent'}");
    assert_like(admin, "{'protocol':1,'role':'admin'}");
    assert_contains(json_text(member(agent, "methods")), "\"check\"");
    cr_assert_eq(value_count(member(agent, "methods")), 8);
    assert_contains(json_text(member(admin, "methods")), "\"approve\"");
    assert_like(ask(wire_open(daemon->admin_socket), "check", "{'tool':'t','request_id':'r'}"),
                "{'decision':'allow'}");
    daemon_stop(daemon);
}

Test(broker_protocol, no_params_are_an_empty_map_and_nil_is_absent) {
    Daemon *daemon = DAEMON();
    send_json(daemon->agent, "[0,4294967295,'hello',[]]");
    assert_like(wire_result(daemon->agent, UINT32_MAX), "{'protocol':1}");
    assert_allowed(daemon, "'tool':'t','model':null,'agent_id':null,'args':null,'labels':null,'dry_run':null,"
                           "'risk':{'amount':null},'options':{'max_calls_per_request':null,'allow':null}");
    assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "check", "{'tool':'t','request_id':null}"),
                    "request_id");
    daemon_stop(daemon);
}

Test(broker_protocol, params_that_are_not_one_map_fail_that_request_alone) {
    Daemon *daemon = DAEMON();
    const char *others[] = {"[0,5,'hello',[1]]", "[0,5,'hello',[{},{}]]", "[0,5,'check',['t','r']]"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        send_json(daemon->agent, others[i]);
        Message reply = wire_receive(daemon->agent);
        cr_assert_eq(reply.id, 5);
        assert_like(reply.error, "{'code':'INVALID_PARAMS'}");
    }
    assert_contains(assert_error(daemon->agent, "UNKNOWN_METHOD", "chekc", "{}"), "chekc");
    assert_allowed(daemon, "'tool':'t'");
    daemon_stop(daemon);
}

Test(broker_protocol, every_method_names_a_key_that_it_does_not_know) {
    Daemon *daemon = DAEMON();
    const Value *methods = member(ask(daemon->admin, "hello", "{}"), "methods");
    cr_assert_geq(value_count(methods), 17);
    for (size_t i = 0; i < value_count(methods); i++)
        assert_contains(
            assert_error(daemon->admin, "INVALID_PARAMS", string_at(value_at(methods, i), ""), "{'tpyo':1}"),
            "tpyo");
    daemon_stop(daemon);
}

Test(broker_protocol, a_wrong_param_of_check_is_named_and_nothing_is_logged) {
    const char *wrong[][2] = {
        {"'request_id':5", "request_id"},
        {"'model':'m'", "model"},
        {"'agent_id':[]", "agent_id"},
        {"'labels':[1]", "labels"},
        {"'dry_run':'yes'", "dry_run"},
        {"'open_approval':0", "open_approval"},
        {"'approval_id':1", "approval_id"},
        {"'resend':true", "attempt"},
        {"'risk':5", "risk"},
        {"'risk':{'amont':5}", "amont"},
        {"'risk':{'irreversible':'no'}", "irreversible"},
        {"'risk':{'currency':1}", "currency"},
        {"'options':[1]", "options"},
        {"'options':{'maxCallsPerRequest':1}", "maxCallsPerRequest"},
        {"'options':{'deny':[1]}", "deny"},
        {"'options':{'require_approval':1}", "require_approval"},
        {"'options':{'approved':'true'}", "approved"},
        {"'options':{'max_calls_per_request':-1}", "max_calls_per_request"},
        {"'options':{'max_calls_per_request':1.5}", "max_calls_per_request"},
        {"'options':{'max_calls_per_request':'3'}", "max_calls_per_request"},
        {"'session_id':'s','options':{'max_cost_per_session':-1}", "max_cost_per_session"},
    };
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        const char *params = json_text(call_params("'tool':'t',%s", wrong[i][0]));
        assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "check", "%s", params), wrong[i][1]);
    }
    assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "check", "{'request_id':'r'}"), "tool");
    assert_string(event_types(daemon, "r"), "");
    daemon_stop(daemon);
}

Test(broker_protocol, a_value_that_json_lacks_is_invalid) {
    Text values[] = {
        TEXT("\xc4\x01x"),    TEXT("\xd4\x01x"),    TEXT("\xca\x7f\xc0\0\0"),      TEXT("\xca\x7f\x80\0\0"),
        TEXT("\x91\xa1\xff"), TEXT("\x81\x01\x01"), TEXT("\x82\xa1k\x01\xa1k\x02")};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        wire_send(daemon->agent, TEXT("\x94\x00\x01\xa5"
                                      "check\x91\x83\xa4tool\xa1t\xaarequest_id\xa1r\xa4"
                                      "args"));
        wire_send(daemon->agent, values[i]);
        assert_contains(
            string_at(assert_like(wire_receive(daemon->agent).error, "{'code':'INVALID_PARAMS'}"), "message"),
            "args");
    }
    wire_send(daemon->agent, TEXT("\x94\x00\x01\xa5"
                                  "check\x91\x83\xa4tool\xa1t\xaarequest_id\xa1r\xa4tool\xa1u"));
    assert_like(wire_receive(daemon->agent).error, "{'code':'INVALID_PARAMS'}");
    assert_like(assert_allowed(daemon, "'tool':'t'"), "{'count':1}");
    daemon_stop(daemon);
}

Test(broker_protocol, an_error_that_quotes_bad_text_is_still_utf8) {
    Daemon *daemon = DAEMON();
    wire_send(daemon->agent, TEXT("\x94\x00\x01\xa2\xff\xfe\x90"
                                  "\x94\x00\x02\xa5hello\x91\x81\xa1\xff\x01"));
    for (int i = 0; i < 2; i++)
        cr_assert(text_is_utf8(text_of(string_at(wire_receive(daemon->agent).error, "message"))));
    daemon_stop(daemon);
}

Test(broker_protocol, pipelined_requests_take_effect_in_the_order_sent) {
    Daemon *daemon = DAEMON();
    Wire *wire = wire_open(daemon->admin_socket);
    CLEANUP(buffer_deinit) Buffer out = {0};
    for (int i = 0; i < 100; i++) {
        wire_pack(wire, &out, "check", call_params("'tool':'t'"));
        wire_pack(wire, &out, "pause", json_value("{'tool':'t'}"));
        wire_pack(wire, &out, "check", call_params("'tool':'t'"));
        wire_pack(wire, &out, "resume", json_value("{'tool':'t'}"));
    }
    wire_send(wire, buffer_text(&out));
    for (int i = 0; i < 400; i++) {
        Message reply = wire_receive(wire);
        if (reply.id % 4 == 1)
            assert_like(reply.result, "{'count':%u}", reply.id / 4 + 1);
        else
            assert_like(reply.result, "%s", reply.id % 4 == 3 ? "{'code':'PAUSED'}" : "{}");
    }
    daemon_stop(daemon);
}

Test(broker_protocol, a_message_may_arrive_a_byte_at_a_time) {
    Daemon *daemon = DAEMON();
    CLEANUP(buffer_deinit) Buffer out = {0};
    uint32_t id = wire_pack(daemon->agent, &out, "check", call_params("'tool':'t','args':{'n':[70000,0.5]}"));
    for (size_t i = 0; i < out.size; i++) {
        wire_send(daemon->agent, (Text){out.data + i, 1});
        ask(daemon->admin, "hello", "{}");
    }
    assert_like(wire_result(daemon->agent, id), "{'decision':'allow'}");
    daemon_stop(daemon);
}

Test(broker_protocol, a_peer_that_has_finished_sending_still_gets_its_replies) {
    Daemon *daemon = DAEMON();
    for (int i = 0; i < 200; i++)
        wire_request(daemon->agent, "check", "{'tool':'t','request_id':'r'}");
    shutdown(daemon->agent->socket, SHUT_WR);
    for (int i = 0; i < 200; i++)
        assert_like(wire_receive(daemon->agent).result, "{'decision':'allow'}");
    cr_assert(wire_ends(daemon->agent));
    daemon_stop(daemon);
}

Test(broker_protocol, notifications_get_no_reply_and_count_though_the_sender_has_left) {
    Daemon *daemon = DAEMON();
    wire_notify(daemon->agent, "nonsense", "{}");
    wire_notify(daemon->agent, "finish", "{'event_id':999,'ok':true}");
    long event = integer_at(assert_allowed(daemon, "'tool':'t'"), "event_id");

    Wire *brief = wire_open(daemon->agent_socket);
    wire_request(brief, "hello", "{}");
    for (int i = 0; i < 500; i++)
        wire_notify(brief, "finish", "{'event_id':%ld,'ok':true}", event);
    wire_close(brief);
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'tool.completed'") == 500);
    daemon_stop(daemon);
}

Test(broker_protocol, another_protocol_gets_one_error_and_is_closed) {
    Text streams[] = {
        TEXT("GET / HTTP/1.1\r\n\r\n"), TEXT("{\"jsonrpc\":\"2.0\"}\n"), TEXT("\xc1"),
        TEXT("\xdb\x00\x01\x00\x00"),   TEXT("\x94\x03\x01\xa1m\x90"),   TEXT("\x93\x00\xa1m\x90"),
        TEXT("\x94\x00\xff\xa1m\x90")};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        Wire *wire = wire_open(daemon->agent_socket);
        wire_send(wire, streams[i]);
        Message reply = wire_receive(wire);
        cr_assert(reply.id == 0 && reply.error, "stream %zu", i);
        cr_assert(wire_ends(wire), "stream %zu", i);
        assert_allowed(daemon, "'tool':'t'");
    }
    daemon_stop(daemon);
}

Test(broker_protocol, requests_before_the_damage_are_answered_and_those_after_it_never_run) {
    Daemon *daemon = DAEMON();
    Wire *wire = wire_open(daemon->agent_socket);
    CLEANUP(buffer_deinit) Buffer out = {0};
    wire_pack(wire, &out, "check", call_params("'tool':'before'"));
    buffer_add_text(&out, TEXT("\x94\x00\x09\xc1"));
    wire_pack(wire, &out, "check", call_params("'tool':'after'"));
    wire_send(wire, buffer_text(&out));
    assert_like(wire_result(wire, 1), "{'decision':'allow'}");
    Message last = wire_receive(wire);
    cr_assert(last.id == 9 && last.error && wire_ends(wire));
    assert_string(daemon_sql(daemon, "SELECT tool FROM call_counts"), "before");
    daemon_stop(daemon);
}

Test(broker_protocol, the_agent_socket_refuses_admin_methods_and_logs_attempts_to_change_things) {
    const char *reading[] = {"approvals", "grants", "events", "watch", "status", "tally", "limits"};
    const char *changing[] = {"approve", "reject", "revoke", "grant", "pause", "resume", "reload"};
    const char *logged = "SELECT count(*) FROM audit WHERE type = 'broker.forbidden'";
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *id = assert_held(daemon, "'tool':'pay'");
    for (size_t i = 0; i < COUNT_OF(reading); i++)
        assert_error(daemon->agent, "FORBIDDEN", reading[i], "{}");
    cr_assert_eq(daemon_sql_integer(daemon, "%s", logged), 0);
    for (size_t i = 0; i < COUNT_OF(changing); i++)
        assert_error(daemon->agent, "FORBIDDEN", changing[i], "{'id':'%s'}", id);
    cr_assert_eq(daemon_sql_integer(daemon, "%s", logged), COUNT_OF(changing));

    wire_notify(daemon->agent, "approve", "{'id':'%s'}", id);
    assert_string(assert_held(daemon, "'tool':'pay'"), id);
    daemon_stop(daemon);
}
