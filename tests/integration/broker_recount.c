/* No change of policy refills a budget. */
#include "tests/support/checks.h"

SUITE(broker_recount);

#define SPEND(name, more) "limits: [{name: " name ", max_amount: 100, currency: USD, " more "}]"
#define PAY(amount) "'tool':'pay','risk':{'amount':" #amount ",'currency':'USD'}"

/* What the counter of such a call holds. It waits for a recount, as any check does. */
static const char *used_by(Daemon *daemon, const char *call) {
    return json_text(member(decide(daemon, "%s,'dry_run':true", call), "explain.limits.0.used"));
}

Test(broker_recount, a_mistyped_window_a_new_name_and_a_new_per_all_keep_what_was_spent) {
    Daemon *daemon = DAEMON(.policy = SPEND("day", "window: 24h"), .simulated = true);
    assert_allowed(daemon, PAY(60) ",'user_id':'a'");
    daemon_pass_time(daemon, "2h");
    assert_like(daemon_reload(daemon, SPEND("day", "window: 24m")),
                "{'recounted_limits':['day'],'reset_limits':[]}");
    assert_allowed(daemon, PAY(30) ",'user_id':'b'");
    assert_string(used_by(daemon, PAY(1)), "30");
    daemon_reload(daemon, SPEND("day", "window: 24h"));
    assert_string(used_by(daemon, PAY(1)), "90");
    daemon_reload(daemon, SPEND("daily", "window: 24h"));
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY(11));
    daemon_reload(daemon, SPEND("daily", "window: 24h, per: [user]"));
    assert_string(used_by(daemon, PAY(1) ",'user_id':'a'"), "60");
    assert_string(used_by(daemon, PAY(1) ",'user_id':'b'"), "30");
    daemon_pass_time(daemon, "23h");
    assert_string(used_by(daemon, PAY(1) ",'user_id':'a'"), "0");
    assert_string(used_by(daemon, PAY(1) ",'user_id':'b'"), "30");
    daemon_stop(daemon);
}

Test(broker_recount, calls_that_a_mistyped_condition_or_a_missing_limit_let_by_are_counted) {
    Daemon *daemon = DAEMON(.policy = SPEND("day", "window: 24h, when: {tools: [pay]}"));
    assert_allowed(daemon, PAY(10));
    daemon_reload(daemon, SPEND("day", "window: 24h, when: {tools: [pya]}"));
    assert_allowed(daemon, PAY(20));
    daemon_reload(daemon, "deny: [rm]");
    assert_allowed(daemon, PAY(40));
    assert_allowed(daemon, "'tool':'other','risk':{'amount':5,'currency':'USD'}");
    assert_allowed(daemon, "'tool':'pay','risk':{'amount':5,'currency':'JPY'}");
    assert_denied(daemon, "TOOL_DENIED", PAY(5) ",'options':{'deny':['pay']}");
    daemon_reload(daemon, SPEND("day", "window: 24h, when: {tools: pay}"));
    assert_string(used_by(daemon, PAY(1)), "70");
    daemon_restart(daemon);
    assert_string(used_by(daemon, PAY(1)), "70");
    daemon_stop(daemon);
}

Test(broker_recount, without_a_window_a_limit_keeps_its_count_while_it_keeps_its_name) {
    Daemon *daemon = DAEMON(.policy = "{}");
    assert_allowed(daemon, PAY(50) ",'user_id':'a'");
    assert_like(daemon_reload(daemon, SPEND("ever", "then: deny")), "{'reset_limits':['ever']}");
    assert_allowed(daemon, PAY(70) ",'user_id':'a'");
    assert_allowed(daemon, PAY(5) ",'user_id':'b'");
    assert_like(daemon_reload(daemon, SPEND("ever", "when: {tools: [pay]}")),
                "{'reset_limits':[],'recounted_limits':[]}");
    assert_string(used_by(daemon, PAY(1)), "75");
    daemon_reload(daemon, SPEND("ever", "per: [user]"));
    assert_string(used_by(daemon, PAY(1) ",'user_id':'a'"), "70");
    daemon_reload(daemon, "limits: [{name: ever, max_calls: 9}]");
    assert_string(used_by(daemon, PAY(1)), "2");
    daemon_reload(daemon, SPEND("another", "then: deny"));
    assert_string(used_by(daemon, PAY(1)), "0");
    daemon_stop(daemon);
}

Test(broker_recount, settled_amounts_are_counted_and_open_calls_can_still_settle) {
    Daemon *daemon = DAEMON(.policy = "{}");
    long near = integer_at(assert_allowed(daemon, PAY(50)), "event_id");
    long far = integer_at(assert_allowed(daemon, PAY(50)), "event_id");
    long open = integer_at(assert_allowed(daemon, PAY(50)), "event_id");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':1}", near);
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0}", near);
    count_answers(daemon, 1200, "'tool':'other'", "{}");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':2}", far);
    daemon_reload(daemon, SPEND("day", "window: 24h, settle: true, when: {tools: [pay]}"));
    assert_string(used_by(daemon, PAY(1)), "53");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0}", far);
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':4}", open);
    assert_string(used_by(daemon, PAY(1)), "7");
    daemon_stop(daemon);
}

Test(broker_recount, doubt_about_hidden_arguments_goes_against_the_call) {
    Daemon *daemon = DAEMON(.policy = "redact: [account]");
    assert_allowed(daemon, "'tool':'t','args':{'account':'known-one'}");
    assert_allowed(daemon, "'tool':'t','args':{'text':'%020000d'}", 0);
    assert_allowed(daemon, "'tool':'t','args':{'other':1}");
    daemon_reload(daemon,
                  "limits: [{name: n, when: {args: {account: {equals: x}}}, max_calls: 9, window: 1h}]");
    assert_string(used_by(daemon, "'tool':'t','args':{'account':'x'}"), "2");

    daemon_reload(daemon, "limits: [{name: n, per: [args.account], max_calls: 2, window: 1h}]");
    const Value *refusal =
        assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t','args':{'account':'known-one'}");
    cr_assert_gt(integer_at(refusal, "retry_after_ms"), 3000000);
    ask(daemon->admin, "reset_limit", "{'name':'n','key':{'args.account':'(hidden)'}}");
    assert_allowed(daemon, "'tool':'t','args':{'account':'known-one'}");
    daemon_stop(daemon);
}

Test(broker_recount, an_amount_is_read_from_stored_arguments_and_a_hidden_one_fills_the_counter) {
    Daemon *daemon = DAEMON(.policy = "{}");
    assert_allowed(daemon, "'tool':'pay','user_id':'a','args':{'sum':12.5}");
    assert_allowed(daemon, "'tool':'pay','user_id':'b','args':{'sum':1,'text':'%020000d'}", 0);
    daemon_reload(
        daemon, "tools: {pay: {amount_arg: sum, currency: USD}}\n" SPEND("day", "window: 24h, per: [user]"));
    assert_string(used_by(daemon, "'tool':'pay','user_id':'a','args':{'sum':1}"), "12.5");
    assert_string(used_by(daemon, "'tool':'pay','user_id':'b','args':{'sum':1}"), "100");
    daemon_stop(daemon);
}

Test(broker_recount, files_labels_and_erased_calls_are_counted_where_they_may_have_applied) {
    Daemon *daemon = DAEMON(.policy = "tools: {sh: {command_arg: line}, fetch: {leaves: [web]}}");
    assert_allowed(daemon, "'tool':'sh','args':{'line':'cat /etc/hosts'}");
    assert_allowed(daemon, "'tool':'sh','args':{'line':'cat /srv/notes'}");
    long erased = integer_at(assert_allowed(daemon, "'tool':'sh','args':{'line':'true'}"), "event_id");
    assert_allowed(daemon, "'tool':'fetch','request_id':'tainted'");
    assert_allowed(daemon, "'tool':'mail','request_id':'tainted'");
    assert_allowed(daemon, "'tool':'mail','request_id':'clean'");
    assert_status(daemon_command(daemon, "erase", formatted("%ld", erased)), 0);
    daemon_reload(
        daemon, "tools: {sh: {command_arg: line}}\n"
                "limits: [{name: etc, when: {tools: [sh], touches: ['/etc/*']}, max_calls: 9, window: 1h},\n"
                "         {name: web, when: {tools: [mail], labels: [web]}, max_calls: 9, window: 1h}]");
    assert_string(used_by(daemon, "'tool':'sh','args':{'line':'cat /etc/hosts'}"), "2");
    assert_string(used_by(daemon, "'tool':'mail','request_id':'tainted'"), "1");
    daemon_stop(daemon);
}

Test(broker_recount, a_counter_that_was_reset_or_raised_stays_so) {
    Daemon *daemon = DAEMON(.policy = SPEND("day", "window: 24h"));
    assert_allowed(daemon, PAY(90));
    ask(daemon->admin, "reset_limit", "{'name':'day'}");
    assert_allowed(daemon, PAY(20));
    ask(daemon->admin, "adjust_limit", "{'name':'day','add':50}");
    daemon_reload(daemon, SPEND("day", "window: 48h"));
    assert_like(decide(daemon, PAY(131)), "{'limit':{'used':20,'max':150}}");
    assert_allowed(daemon, PAY(130));
    assert_status(daemon_command(daemon, "policy", "replay", daemon->policy_file, "--exit-code"), 0);
    daemon_stop(daemon);
}

Test(broker_recount, pruned_calls_are_taken_over_from_the_earlier_limit) {
    Daemon *daemon =
        DAEMON(.policy = SPEND("day", "window: 24h"), .flags = STRINGS("--retain", "1h"), .simulated = true);
    assert_allowed(daemon, PAY(60));
    daemon_pass_time(daemon, "3h");
    assert_allowed(daemon, PAY(7) ",'request_id':'later'");
    eventually(!daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE amount = 60"));
    daemon_reload(daemon, SPEND("renamed", "window: 48h"));
    assert_string(used_by(daemon, PAY(1)), "67");
    daemon_stop(daemon);
}

enum {
    MANY = 20000
};

#define MANY_LIMIT "limits: [{name: n, when: {tools: [t]}, per: [user], max_calls: 20001, window: 1h}]"

static Daemon *with_many_calls(void) {
    Daemon *daemon = DAEMON(.policy = "{}");
    cr_assert_eq(
        count_answers(daemon, MANY, "'tool':'t','user_id':'u','request_id':'r%d'", "{'decision':'allow'}"),
        MANY);
    file_write(daemon->policy_file, MANY_LIMIT);
    return daemon;
}

Test(broker_recount, only_calls_under_the_limit_wait) {
    Daemon *daemon = with_many_calls();
    CLEANUP(buffer_deinit) Buffer out = {0};
    Wire *wire = daemon->admin;
    const char *call = "'tool':'t','user_id':'u','request_id':'new'";
    uint32_t reload = wire_pack(wire, &out, "reload", json_value("{}"));
    uint32_t first = wire_pack(wire, &out, "check", json_value("{%s,'attempt':'a'}", call));
    uint32_t second = wire_pack(wire, &out, "check", json_value("{%s}", call));
    uint32_t other = wire_pack(wire, &out, "check", json_value("{'tool':'other','request_id':'new'}"));
    wire_send(wire, buffer_text(&out));
    wire_result(wire, reload);
    assert_like(wire_result(wire, other), "{'decision':'allow'}");
    assert_like(wire_result(wire, first), "{'decision':'allow'}");
    assert_like(wire_result(wire, second), "{'code':'LIMIT_EXCEEDED','limit':{'used':20001}}");
    daemon_stop(daemon);
}

Test(broker_recount, crashes_during_a_recount_neither_lose_nor_repeat_a_call) {
    Daemon *daemon = with_many_calls();
    ask(daemon->admin, "reload", "{}");
    for (int i = 0; i < 3; i++)
        daemon_restart(daemon);
    assert_string(used_by(daemon, "'tool':'t','user_id':'u'"), "20000");
    daemon_stop(daemon);
}

Test(broker_recount, a_limit_that_is_dropped_during_its_recount_is_right_when_it_comes_back) {
    Daemon *daemon = with_many_calls();
    ask(daemon->admin, "reload", "{}");
    daemon_reload(daemon, "{}");
    assert_allowed(daemon, "'tool':'t','user_id':'u'");
    daemon_reload(daemon, MANY_LIMIT);
    assert_string(used_by(daemon, "'tool':'t','user_id':'u'"), "20001");
    daemon_stop(daemon);
}

static void prune_all_calls(Daemon *daemon, const char *after) {
    daemon_pass_time(daemon, after);
    eventually(!daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE decision IS NOT NULL"));
}

Test(broker_recount, a_limit_that_comes_back_after_pruning_has_its_own_calls_and_those_since) {
    Daemon *daemon = DAEMON(.policy = SPEND("month", "window: 30d"), .flags = STRINGS("--retain", "1d"),
                            .simulated = true);
    assert_allowed(daemon, PAY(40));
    prune_all_calls(daemon, "15d");
    assert_allowed(daemon, PAY(20));
    daemon_reload(daemon, SPEND("month", "window: 10d"));
    assert_allowed(daemon, PAY(5));
    prune_all_calls(daemon, "3d");
    assert_allowed(daemon, PAY(1));
    assert_string(used_by(daemon, PAY(1)), "26");
    daemon_reload(daemon, SPEND("month", "window: 30d"));
    assert_string(used_by(daemon, PAY(1)), "66");
    daemon_stop(daemon);
}

Test(broker_recount, a_pruned_call_is_handed_on_through_one_change_after_another) {
    Daemon *daemon =
        DAEMON(.policy = SPEND("day", "window: 300d"), .flags = STRINGS("--retain", "1s"), .simulated = true);
    assert_allowed(daemon, PAY(40));
    prune_all_calls(daemon, "2s");
    for (int days = 299; days > 290; days--) {
        daemon_reload(daemon, formatted(SPEND("day", "window: %dd"), days));
        assert_string(used_by(daemon, PAY(1)), "40");
    }
    daemon_stop(daemon);
}
