/* Asking again after a lost connection. */
#include "tests/support/checks.h"

#include <signal.h>

SUITE(broker_resend);

#define RESEND ",'resend':true"

/* The same answer, marked, and no new row. */
static void assert_repeats(Daemon *daemon, const char *call, const Value *first) {
    const char *head = daemon_sql(daemon, "SELECT max(id) FROM audit");
    const Value *again = assert_like(decide(daemon, "%s" RESEND, call), "{'repeated':true}");
    cr_assert(value_is_like(again, first), "%s\nwas at first %s", json_text(again), json_text(first));
    assert_string(daemon_sql(daemon, "SELECT max(id) FROM audit"), head);
}

Test(broker_resend, every_kind_of_answer_comes_back_as_it_was_even_under_a_new_policy) {
    const char *calls[] = {
        "'attempt':'1','tool':'t'",
        "'attempt':'2','tool':'t'",
        "'attempt':'3','tool':'rm'",
        "'attempt':'4','tool':'pay'",
        "'attempt':'5','tool':'ruled'",
        "'attempt':'6','tool':'a b'",
        "'attempt':'7','model':'m','risk':{'amount':1}",
        "'attempt':'8','tool':'u','options':{'max_calls_per_request':0}",
        "'attempt':'9','tool':'pay','request_id':'granted'",
    };
    Daemon *daemon =
        DAEMON(.policy = "deny: [rm]\nrequire_approval: [pay]\n"
                         "rules: [{name: never, when: {tools: [ruled]}, then: deny, reason: Not this one}]\n"
                         "limits: [{name: once, when: {tools: [t]}, max_calls: 1, window: 1h}]");
    ask(daemon->admin, "grant", "{'request_id':'granted','tiers':['*'],'uses':1}");
    const Value *answers[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        answers[i] = assert_like(decide(daemon, "%s", calls[i]), "{'repeated':null}");
    file_write(daemon->policy_file, "deny: ['*']");
    daemon_restart(daemon);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_repeats(daemon, calls[i], answers[i]);
    daemon_stop(daemon);
}

Test(broker_resend, nothing_is_charged_or_spent_again) {
    const char *call = "'tool':'pay','risk':{'amount':5},'attempt':'a'";
    Daemon *daemon = DAEMON(.policy = "{require_approval: [pay], limits: [{name: spend, max_amount: 100}]}");
    approve(daemon, assert_held(daemon, "'tool':'pay','risk':{'amount':5}"));
    assert_repeats(daemon, call, assert_allowed(daemon, "%s", call));
    assert_string(daemon_sql(daemon, "SELECT used, calls FROM limit_usage, call_counts"), "5|1");
    daemon_stop(daemon);
}

Test(broker_resend, the_first_copy_may_be_in_the_same_batch) {
    Daemon *daemon = DAEMON();
    cr_assert_eq(count_answers(daemon, 5, "'tool':'t','attempt':'a'" RESEND, "{'count':1,'repeated':true}"),
                 4);
    assert_string(event_types(daemon, "r"), "tool.executed");
    daemon_stop(daemon);
}

Test(broker_resend, a_resend_that_overtakes_nothing_is_decided_afresh) {
    Daemon *daemon = DAEMON();
    assert_like(decide(daemon, "'tool':'t','attempt':'a'" RESEND), "{'count':1,'repeated':null}");
    assert_like(decide(daemon, "'tool':'t','attempt':'a','request_id':'other'" RESEND),
                "{'count':1,'repeated':null}");
    assert_like(decide(daemon, "'tool':'t','attempt':'a'"), "{'count':2,'repeated':null}");
    assert_like(decide(daemon, "'tool':'t','call_id':'c'"), "{'count':3}");
    assert_like(decide(daemon, "'tool':'t','call_id':'c'"), "{'count':4}");
    daemon_stop(daemon);
}

Test(broker_resend, a_token_with_a_different_call_is_invalid) {
    const char *others[] = {"'tool':'u','args':{'password':'a'}",
                            "'tool':'t','args':{'password':'b'}",
                            "'tool':'t'",
                            "'model':'t','args':{'password':'a'}",
                            "'tool':'t','args':{'password':'a'},'agent_id':'x'",
                            "'tool':'t','args':{'password':'a'},'risk':{'amount':1}"};
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'t','args':{'password':'a'},'attempt':'a'");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "check",
                                     "{%s,'request_id':'r','attempt':'a'" RESEND "}", others[i]),
                        "attempt");
    daemon_stop(daemon);
}

Test(broker_resend, a_pause_refuses_it_in_a_new_row_and_it_is_still_charged_only_once) {
    const char *call = "'tool':'t','attempt':'a'";
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "%s", call);
    ask(daemon->admin, "pause", "{'tool':'t'}");
    assert_denied(daemon, "PAUSED", "%s" RESEND, call);
    assert_string(event_types(daemon, "r"), "tool.executed tool.blocked");
    ask(daemon->admin, "resume", "{'tool':'t'}");
    assert_like(decide(daemon, "%s" RESEND, call), "{'repeated':true}");
    assert_string(daemon_sql(daemon, "SELECT calls FROM call_counts"), "1");
    daemon_stop(daemon);
}

Test(broker_resend, it_is_found_however_long_its_request_has_become) {
    const char *call = "'tool':'t','attempt':'a'";
    Daemon *daemon = DAEMON();
    const Value *first = assert_allowed(daemon, "%s", call);
    count_answers(daemon, 9000, "'tool':'u','attempt':'u%d'", "{}");
    daemon_restart(daemon);
    assert_repeats(daemon, call, first);
    cr_assert_eq(count_answers(daemon, 9100, "'tool':'u','attempt':'u%d'" RESEND, "{'repeated':true}"), 9000);
    assert_string(daemon_sql(daemon, "SELECT calls FROM call_counts ORDER BY tool"), "1\n9100");
    daemon_stop(daemon);
}

Test(broker_resend, a_long_request_with_no_index_is_indexed_before_a_resend_is_decided) {
    Daemon *daemon = DAEMON(.sqlite = true);
    count_answers(daemon, 34000, "'tool':'t','attempt':'a%d'", "{}");
    daemon_stop(daemon);
    daemon_tamper(daemon, "DELETE FROM attempt_blocks");
    daemon_start(daemon);
    const char *last = "'tool':'t','attempt':'a33999'";
    assert_error(daemon->agent, "STORE_FAILED", "check", "{%s,'request_id':'r'" RESEND "}", last);
    assert_like(decide(daemon, "%s" RESEND, last), "{'count':34000,'repeated':true}");
    daemon_stop(daemon);
}

Test(broker_resend, several_long_requests_each_find_their_own) {
    Daemon *daemon = DAEMON();
    const char *calls[] = {"'tool':'t','attempt':'a%d','request_id':'first'",
                           "'tool':'u','attempt':'a%d','request_id':'second'"};
    for (int made = 0; made < 8000; made += 4000)
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            cr_assert_eq(
                count_answers(daemon, made + 4000, formatted("%s" RESEND, calls[i]), "{'repeated':true}"),
                made);
    assert_string(daemon_sql(daemon, "SELECT tool, calls FROM call_counts ORDER BY tool"), "t|8000\nu|8000");
    daemon_stop(daemon);
}

/* So many requests that the broker serves other connections before it reads what follows them. */
static Buffer long_backlog(Wire *wire) {
    Buffer backlog = {0};
    for (int i = 0; i < 2000; i++)
        wire_pack(wire, &backlog, "hello", json_value("{}"));
    return backlog;
}

/* While the broker is frozen, a worker sends the backlog, gives up, and resends on another connection. */
static const Value *overtake(Daemon *daemon, Wire *old, Text backlog, const char *method,
                             const char *params) {
    kill(daemon->program.pid, SIGSTOP);
    cr_assert(wire_send(old, backlog));
    wire_close(old);
    uint32_t id = wire_request(daemon->agent, method, "{%s" RESEND "}", params);
    kill(daemon->program.pid, SIGCONT);
    return wire_result(daemon->agent, id);
}

Test(broker_resend, a_first_copy_that_is_read_after_its_resend_is_not_charged) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: pays, when: {tools: [pay]}, max_calls: 9}]");
    Wire *old = wire_open(daemon->agent_socket);
    ask(old, "hello", "{}");
    CLEANUP(buffer_deinit) Buffer backlog = long_backlog(old);
    wire_pack(old, &backlog, "check", call_params("'tool':'pay','attempt':'a'"));
    wire_pack(old, &backlog, "check", call_params("'tool':'last'"));

    const char *call = "'tool':'pay','request_id':'r','attempt':'a'";
    assert_like(overtake(daemon, old, buffer_text(&backlog), "check", call),
                "{'decision':'allow','count':1}");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE tool = 'last'"));
    assert_string(daemon_sql(daemon, "SELECT used FROM limit_usage"), "1");
    daemon_stop(daemon);
}

Test(broker_resend, a_finish_that_is_read_after_its_resend_is_not_logged) {
    Daemon *daemon = DAEMON();
    long resent = integer_at(assert_allowed(daemon, "'tool':'resent'"), "event_id");
    long twice = integer_at(assert_allowed(daemon, "'tool':'twice'"), "event_id");
    Wire *old = wire_open(daemon->agent_socket);
    ask(old, "finish", "{'event_id':%ld,'ok':true}", twice);
    CLEANUP(buffer_deinit) Buffer backlog = long_backlog(old);
    wire_pack(old, &backlog, "finish", json_value("{'event_id':%ld,'ok':true}", resent));
    wire_pack(old, &backlog, "finish", json_value("{'event_id':%ld,'ok':false}", twice));

    overtake(daemon, old, buffer_text(&backlog), "finish", formatted("'event_id':%ld,'ok':true", resent));
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'tool.failed'"));
    assert_string(daemon_sql(daemon, "SELECT tool, count(*) FROM audit WHERE parent_id IS NOT NULL"
                                     " GROUP BY tool ORDER BY tool"),
                  "resent|1\ntwice|2");
    daemon_stop(daemon);
}

Test(broker_resend, a_finish_and_its_resend_may_be_in_one_batch) {
    Daemon *daemon = DAEMON();
    long call = integer_at(assert_allowed(daemon, "'tool':'t'"), "event_id");
    CLEANUP(buffer_deinit) Buffer both = {0};
    uint32_t first =
        wire_pack(daemon->agent, &both, "finish", json_value("{'event_id':%ld,'ok':true}", call));
    uint32_t second =
        wire_pack(daemon->agent, &both, "finish", json_value("{'event_id':%ld,'ok':true" RESEND "}", call));
    wire_send(daemon->agent, buffer_text(&both));
    assert_like(wire_result(daemon->agent, first), "{'event_id':%ld}", call + 1);
    assert_like(wire_result(daemon->agent, second), "{'event_id':%ld}", call + 1);
    assert_string(event_types(daemon, "r"), "tool.executed tool.completed");
    daemon_stop(daemon);
}
