/* What is written down, and how it reads in SQL. */
#include "proto/base/timestamp.h"
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_audit);

Test(broker_audit, sql_shows_the_whole_call_by_the_time_it_is_answered) {
    Daemon *daemon = DAEMON();
    Millis before = clock_millis(CLOCK_REALTIME), time;
    const Value *answer = assert_allowed(
        daemon, "'tool':'pay','session_id':'s','user_id':'u','agent_id':'a','call_id':'c','labels':['web'],"
                "'args':{'to':'é\\n','n':0.1},'risk':{'amount':12.5,'currency':'USD','data_class':'pii'},'"
                "options':{'deny':['rm']}");
    assert_string(
        daemon_sql(daemon,
                   "SELECT type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id, "
                   "decision,"
                   " code, amount, currency, pid, uid FROM audit WHERE id = %ld",
                   integer_at(answer, "event_id")),
        formatted("tool.executed|r|s|u|a|pay|execute|tool:pay|c|allow||12.5|USD|%d|%u", getpid(), geteuid()));
    const Value *row = event_row(daemon, answer);
    assert_like(json_at(row, "args"), "{'to':'é\\n','n':0.1}");
    assert_like(json_at(row, "details"),
                "{'labels':['web'],'risk':{'data_class':'pii'},'options':{'deny':['rm']}}");
    cr_assert(strlen(string_at(row, "time")) == 24 &&
              timestamp_from_text(text_of(string_at(row, "time")), &time));
    cr_assert(time >= before - 1000 && time <= clock_millis(CLOCK_REALTIME) + 1000);
    cr_assert_eq(strspn(string_at(row, "hash"), "0123456789abcdef"), strlen(string_at(row, "hash")));
    daemon_stop(daemon);
}

static const char *as_sql_shows(const Value *value) {
    if (!value || value_is(value, MSGPACK_OBJECT_NIL))
        return "";
    return value_text(value).data ? string_at(value, "") : json_text(value);
}

/* Every row of a view, in every promised column, reads the same in SQL as on the socket. */
static void assert_same_rows(Daemon *daemon, const char *method, const char *view, const char *columns) {
    const Value *rows = member(ask(daemon->admin, method, "{}"), method);
    cr_assert_eq((long)value_count(rows), daemon_sql_integer(daemon, "SELECT count(*) FROM %s", view));
    for (size_t i = 0; i < value_count(rows); i++)
        for (const char *at = columns; *at; at += strspn(at, " ")) {
            Text column = {at, strcspn(at, " ")};
            const Value *row = value_at(rows, i), *value = value_find(row, column);
            require(value, "%s has no %.*s", method, TEXT_ARGS(column));
            assert_string(daemon_sql(daemon, "SELECT %.*s FROM %s WHERE id = '%s'", TEXT_ARGS(column), view,
                                     as_sql_shows(member(row, "id"))),
                          as_sql_shows(value));
            at += column.size;
        }
}

Test(broker_audit, the_views_and_the_socket_agree) {
    Daemon *daemon = DAEMON(.policy = "rules: [{name: large, when: {min_amount: 10}, then: approval}]");
    const char *call =
        "'tool':'pay','session_id':'s','args':{'a':[1]},'risk':{'amount':12.5,'currency':'USD'}";
    ask(daemon->admin, "approve", "{'id':'%s','by':'ops','note':'ok'}", assert_held(daemon, "%s", call));
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':12}",
        integer_at(assert_allowed(daemon, "%s", call), "event_id"));
    assert_held(daemon, "%s", call);
    ask(daemon->admin, "grant",
        "{'session_id':'s','tiers':['large'],'tools':['pay'],'uses':2,'max_amount':50,'currency':'USD'}");
    assert_allowed(daemon, "%s", call);
    assert_same_rows(
        daemon, "events", "audit",
        "id time type request_id session_id user_id agent_id tool action resource call_id decision code "
        "reason rule "
        "approval_id grant_id parent_id actor amount currency args details host pid uid policy hash");
    assert_same_rows(daemon, "approvals", "approvals",
                     "id status verdict request_id session_id user_id agent_id tool action resource args "
                     "amount currency tiers "
                     "opened_at expires_at decided_at decided_by decided_uid note");
    assert_same_rows(daemon, "grants", "grants",
                     "id status request_id session_id tools agents tiers uses uses_left max_amount "
                     "amount_left currency granted_at "
                     "expires_at granted_by granted_uid note");
    daemon_stop(daemon);
}

Test(broker_audit, a_refusal_is_logged_with_its_cause) {
    Daemon *daemon = DAEMON(.policy = "{require_approval: [pay], rules: [{name: never, when: {tools: [rm]}, "
                                      "then: deny, reason: Keep it}]}");
    assert_denied(daemon, "RULE_DENIED", "'tool':'rm'");
    assert_held(daemon, "'tool':'pay'");
    assert_string(
        daemon_sql(daemon,
                   "SELECT decision, code, reason FROM audit WHERE type = 'tool.blocked' ORDER BY id"),
        "deny|RULE_DENIED|Keep it\nescalate|APPROVAL_REQUIRED|Tool requires approval");
    assert_string(daemon_sql(daemon, "SELECT rule FROM audit WHERE tool = 'rm'"), "never");
    daemon_stop(daemon);
}

Test(broker_audit, amounts_read_as_they_were_sent) {
    const char *amounts[] = {"0", "5000", "12.5", "0.25", "999999999999.99", "1000000000000"};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        long id =
            integer_at(assert_allowed(daemon, "'tool':'t','risk':{'amount':%s}", amounts[i]), "event_id");
        assert_string(daemon_sql(daemon, "SELECT amount FROM audit WHERE id = %ld", id), amounts[i]);
    }
    daemon_stop(daemon);
}

Test(broker_audit, finish_logs_the_outcome_under_its_call_each_time) {
    Daemon *daemon = DAEMON();
    long id = integer_at(assert_allowed(daemon, "'tool':'t','session_id':'s','agent_id':'a','user_id':'u'"),
                         "event_id");
    const Value *done =
        event_row(daemon, ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'duration_ms':12}", id));
    assert_like(done,
                "{'type':'tool.completed','parent_id':%ld,'tool':'t','request_id':'r','session_id':'s','"
                "agent_id':'a','user_id':'u'}",
                id);
    assert_like(json_at(done, "details"), "{'duration_ms':12}");
    const Value *failed = event_row(
        daemon, ask(daemon->agent, "finish", "{'event_id':%ld,'ok':false,'error':'disk on fire'}", id));
    assert_contains(json_text(assert_like(failed, "{'type':'tool.failed'}")), "disk on fire");
    assert_like(decide(daemon, "'tool':'t'"), "{'count':2}");
    daemon_stop(daemon);
}

Test(broker_audit, only_an_allowed_call_can_finish) {
    Daemon *daemon = DAEMON();
    long refused = integer_at(decide(daemon, "'tool':'a b'"), "event_id");
    long allowed = integer_at(decide(daemon, "'tool':'t'"), "event_id");
    long finished =
        integer_at(ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true}", allowed), "event_id");
    assert_error(daemon->agent, "NOT_FOUND", "finish", "{'event_id':%ld,'ok':true}", refused);
    assert_error(daemon->agent, "NOT_FOUND", "finish", "{'event_id':%ld,'ok':true}", finished);
    assert_error(daemon->agent, "NOT_FOUND", "finish", "{'event_id':%ld,'ok':true}", finished + 1);
    assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "finish", "{'event_id':%ld}", allowed),
                    "ok");
    assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "finish",
                                 "{'event_id':%ld,'ok':true,'amount':-1}", allowed),
                    "amount");
    daemon_stop(daemon);
}

Test(broker_audit, a_caller_records_its_own_events_and_cannot_forge_the_brokers) {
    const char *own[] = {"request.start", "guard.hit", "repair.attempt", "budget.warning", "app.a.b"};
    const char *forged[] = {"tool.executed", "approval.approved", "policy.loaded", "cost.recorded",
                            "app",           "apple.x",           "App.x"};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        const Value *row = event_row(daemon, ask(daemon->agent, "record",
                                                 "{'type':'%s','request_id':'r','session_id':'s','user_id':'"
                                                 "u','agent_id':'a','details':{'n':1}}",
                                                 own[i]));
        assert_like(
            row,
            "{'type':'%s','request_id':'r','session_id':'s','user_id':'u','agent_id':'a','decision':null}",
            own[i]);
        assert_like(json_at(row, "details"), "{'n':1}");
    }
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        assert_error(daemon->admin, "FORBIDDEN", "record", "{'type':'%s','request_id':'r'}", forged[i]);
    daemon_stop(daemon);
}

Test(broker_audit, a_counter_key_cannot_be_worked_out_from_a_guess_at_the_arguments) {
    const char *keys[2];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        Daemon *daemon = DAEMON(.policy = "limits: [{name: loop, per: [args], max_calls: 9}]");
        assert_allowed(daemon, "'tool':'t','args':{'pin':'1234'}");
        keys[i] = daemon_sql(daemon, "SELECT key FROM limit_usage");
        daemon_stop(daemon);
    }
    cr_assert_str_neq(keys[0], keys[1]);
}

Test(broker_audit, a_secret_reaches_no_file_and_no_log) {
    const char *args =
        "{'user':'shown','deep':[{'DB_Password':'hunter2'}],'Authorization':{'value':'hunter2'}}";
    Daemon *daemon =
        DAEMON(.policy = "{require_approval: [pay], limits: [{name: loop, per: [args], max_calls: 9}]}");
    const Value *row = event_row(daemon, assert_allowed(daemon, "'tool':'t','args':%s,'attempt':'a'", args));
    assert_like(
        json_at(row, "args"),
        "{'user':'shown','deep':[{'DB_Password':'[redacted]'}],'Authorization':{'value':'[redacted]'}}");
    assert_held(daemon, "'tool':'pay','args':%s", args);
    assert_allowed(daemon, "'tool':'t','args':[%s,'%s']", args, repeated("x", 20000));
    assert_allowed(daemon, "'model':'m','args':%s", args);
    ask(daemon->agent, "record", "{'type':'app.x','request_id':'r','details':%s}", args);
    assert_error(daemon->agent, "FORBIDDEN", "grant", "%s", args);
    assert_status(RUN("grep", "-rq", "hunter2", daemon->dir), 1);
    cr_assert_null(strstr(daemon_sql(daemon, "SELECT * FROM audit"), "hunter2"));
    cr_assert_null(strstr(daemon_stop(daemon), "hunter2"));
}

Test(broker_audit, callers_text_is_stored_as_text) {
    Daemon *daemon = DAEMON();
    const char *id = "x\\u0027); DROP TABLE events; -- %s \\\" \\\\ é";
    const Value *row =
        event_row(daemon, assert_allowed(daemon, "'tool':'t','request_id':'%s','user_id':'007'", id));
    assert_like(row, "{'request_id':'%s','user_id':'007'}", id);
    assert_like(ask(daemon->admin, "events", "{'request_id':'%s'}", id), "{'events':[{'tool':'t'}]}");
    daemon_stop(daemon);
}

Test(broker_audit, ids_have_no_gaps_and_time_never_goes_back) {
    Daemon *daemon = DAEMON();
    for (int start = 0; start < 3; start++) {
        count_answers(daemon, 100, "'tool':'t','request_id':'r%d'", "{}");
        assert_error(daemon->agent, "INVALID_PARAMS", "check", "{}");
        daemon_restart(daemon);
    }
    assert_string(
        daemon_sql(daemon, "SELECT min(id), max(id) - count(*), count(DISTINCT hash) - count(*) FROM audit"),
        "1|0|0");
    assert_string(
        daemon_sql(daemon,
                   "SELECT count(*) FROM audit a JOIN audit b ON b.id = a.id + 1 WHERE b.time < a.time"),
        "0");
    daemon_stop(daemon);
}
