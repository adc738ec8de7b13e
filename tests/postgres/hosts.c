/* What one host does holds on the others. Each test warms a host's cache before another changes the state. */
#include "tests/postgres/fleet.h"

#include <signal.h>

SUITE(hosts);

#define PAY "'tool':'pay','args':{'to':'acme'}"

Test(hosts, counts_are_shared) {
    Fleet fleet = fleet_start(NULL, "max_calls_per_request: 200");
    for (int count = 1; count <= 200; count++)
        assert_like(decide(fleet.hosts[count % 7 % FLEET_SIZE], "'tool':'search'"), "{'count':%d}", count);
    for (size_t i = 0; i < FLEET_SIZE; i++)
        assert_denied(fleet.hosts[i], "MAX_CALLS_EXCEEDED", "'tool':'SEARCH'");
    assert_string(daemon_sql(fleet.a, "SELECT DISTINCT host FROM audit ORDER BY 1"), "a\nb\nc");
    fleet_stop(&fleet);
}

Test(hosts, a_request_that_a_dry_run_found_new_is_not_taken_for_new_later) {
    Fleet fleet = fleet_start(NULL, "max_calls_per_request: 1");
    assert_allowed(fleet.a, "'tool':'search','dry_run':true");
    assert_allowed(fleet.b, "'tool':'search'");
    assert_denied(fleet.a, "MAX_CALLS_EXCEEDED", "'tool':'search'");
    fleet_stop(&fleet);
}

Test(hosts, a_host_that_slept_through_much_still_knows_the_count) {
    Fleet fleet = fleet_start(NULL, "max_calls_per_request: 2");
    assert_allowed(fleet.a, "'tool':'search'");
    kill(fleet.a->program.pid, SIGSTOP);
    cr_assert_eq(count_answers(fleet.b, 3000, "'tool':'search','request_id':'r%d'", "{'count':1}"), 3000);
    assert_allowed(fleet.b, "'tool':'search'");
    kill(fleet.a->program.pid, SIGCONT);
    eventually(answer_of(fleet.a, "'tool':'search','dry_run':true"));
    assert_denied(fleet.a, "MAX_CALLS_EXCEEDED", "'tool':'search'");
    fleet_stop(&fleet);
}

Test(hosts, a_budget_is_shared_and_so_is_its_settlement) {
    Fleet fleet = fleet_start(NULL, "limits: [{name: spend, max_amount: 10, window: 1h, settle: true}]");
    long first = integer_at(assert_allowed(fleet.a, "'tool':'pay','risk':{'amount':6}"), "event_id");
    assert_allowed(fleet.b, "'tool':'pay','request_id':'other','risk':{'amount':4}");
    assert_denied(fleet.a, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':0.5}");
    ask(fleet.c->agent, "finish", "{'event_id':%ld,'ok':true,'amount':5.5}", first);
    assert_allowed(fleet.a, "'tool':'pay','risk':{'amount':0.5}");
    assert_denied(fleet.b, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':0.000001}");
    fleet_stop(&fleet);
}

Test(hosts, labels_are_shared) {
    Fleet fleet =
        fleet_start(NULL, "tools: {fetch: {leaves: [web]}}\n"
                          "rules: [{name: tainted, when: {tools: [mail], labels: [web]}, then: deny}]");
    assert_allowed(fleet.a, "'tool':'mail','session_id':'s'");
    assert_allowed(fleet.b, "'tool':'fetch','session_id':'s','request_id':'other'");
    assert_denied(fleet.a, "RULE_DENIED", "'tool':'mail','session_id':'s'");
    fleet_stop(&fleet);
}

Test(hosts, a_pause_stops_every_host_at_once) {
    Fleet fleet = fleet_start(NULL, NULL);
    assert_allowed(fleet.a, "'tool':'search'");
    ask(fleet.b->admin, "pause", "{'all':true}");
    assert_denied(fleet.a, "PAUSED", "'tool':'search'");
    ask(fleet.c->admin, "resume", "{'all':true}");
    assert_allowed(fleet.a, "'tool':'search'");
    fleet_stop(&fleet);
}

Test(hosts, an_approval_on_one_wakes_a_waiter_on_another_and_is_spent_once) {
    Fleet fleet = fleet_start(NULL, "require_approval: [pay]");
    const char *id = assert_held(fleet.a, PAY);
    assert_string(assert_held(fleet.c, PAY), id);
    uint32_t wait = wire_request(fleet.a->agent, "wait", "{'approval_id':'%s','timeout_ms':600000}", id);
    ask(fleet.a->agent, "hello", "{}");
    approve(fleet.b, id);
    assert_like(wire_result(fleet.a->agent, wait), "{'status':'approved'}");
    assert_error(fleet.c->admin, "ALREADY_DECIDED", "reject", "{'id':'%s'}", id);
    assert_allowed(fleet.c, PAY ",'approval_id':'%s'", id);
    assert_denied(fleet.a, "APPROVAL_ALREADY_USED", PAY ",'approval_id':'%s'", id);
    fleet_stop(&fleet);
}

Test(hosts, an_approval_is_announced_and_a_plain_check_is_not) {
    Fleet fleet = fleet_start(NULL, "require_approval: [pay]");
    PGconn *listener = database_connect(fleet.url);
    database_say(listener, "LISTEN callwarden");
    assert_allowed(fleet.a, "'tool':'search'");
    database_say(listener, "SELECT 1");
    cr_assert_null(PQnotifies(listener));
    assert_held(fleet.a, PAY);
    PGnotify *heard = NULL;
    eventually(PQconsumeInput(listener) && (heard = PQnotifies(listener)));
    PQfreemem(heard);
    PQfinish(listener);
    fleet_stop(&fleet);
}

Test(hosts, a_grant_is_used_up_across_hosts) {
    Fleet fleet = fleet_start(NULL, "require_approval: [pay]");
    ask(fleet.a->admin, "grant", "{'request_id':'r','tiers':['*'],'uses':2}");
    assert_allowed(fleet.b, PAY);
    assert_allowed(fleet.c, PAY);
    assert_held(fleet.b, PAY);
    fleet_stop(&fleet);
}

Test(hosts, a_watch_sees_every_host_in_order) {
    Fleet fleet = fleet_start(NULL, NULL);
    ask(fleet.a->admin, "watch", "{}");
    for (int i = 0; i < 9; i++)
        assert_allowed(fleet.hosts[(i + 1) % FLEET_SIZE], "'tool':'search'");
    assert_allowed(fleet.b, "'tool':'search'");
    for (int i = 1; i <= 10; i++)
        assert_like(wire_event(fleet.a->admin), "{'id':%d,'host':'%c'}", i, 'a' + i % FLEET_SIZE);
    fleet_stop(&fleet);
}

Test(hosts, a_call_is_resent_to_another_host_and_charged_once) {
    Fleet fleet = fleet_start(NULL, NULL);
    assert_allowed(fleet.a, "'tool':'search','attempt':'t'");
    assert_like(decide(fleet.b, "'tool':'search','attempt':'t','resend':true"),
                "{'count':1,'repeated':true}");
    fleet_stop(&fleet);
}

Test(hosts, status_tells_when_policies_differ) {
    Fleet fleet = fleet_start(NULL, "deny: [rm]");
    const char *warning = "Hosts run different policies";
    cr_assert_null(strstr(daemon_command(fleet.a, "status").out, warning));
    const char *digest = string_at(daemon_reload(fleet.b, "deny: [rm, dd]"), "policy");
    assert_contains(daemon_command(fleet.a, "status").out, warning);
    assert_like(ask(fleet.a->admin, "status", "{}"),
                "{'store':{'kind':'postgresql'},'sync':'always',"
                "'hosts':[{'host':'b','policy':'%s'},{'host':'c'},{'host':'a'}]}",
                digest);
    daemon_reload(fleet.a, "deny: [rm, dd]");
    daemon_reload(fleet.c, "deny: [rm, dd]");
    cr_assert_null(strstr(daemon_command(fleet.a, "status").out, warning));
    fleet_stop(&fleet);
}

Test(hosts, a_day_later_only_a_host_with_the_old_policy_warns) {
    Fleet fleet = fleet_start(NULL, "deny: [rm]");
    const char *warning = "Hosts run different policies";
    daemon_reload(fleet.a, "deny: [rm, dd]");
    daemon_reload(fleet.b, "deny: [rm, dd]");
    assert_contains(daemon_command(fleet.a, "status").out, warning);
    database_run(fleet.url, "UPDATE loads SET time = time - 25 * 3600 * 1000");
    cr_assert_null(strstr(daemon_command(fleet.a, "status").out, warning));
    assert_contains(daemon_command(fleet.c, "status").out, warning);
    fleet_stop(&fleet);
}

Test(hosts, a_host_whose_clock_is_wrong_goes_by_the_databases) {
    Daemon *daemon = daemon_new((DaemonOptions){.store = suite_database(), .simulated = true});
    daemon->machine->wall_shift_ms = 400L * 24 * 3600 * 1000;
    assert_allowed(daemon_start(daemon), "'tool':'search'");
    assert_string(
        database_run(daemon->store, "SELECT bool_and(time <= time_text(clock_millis() + 1000)) FROM audit"),
        "t");
    daemon_stop(daemon);
}

Test(hosts, hosts_that_start_together_make_the_tables_once) {
    const char *url = suite_database();
    Program brokers[6];
    for (size_t i = 0; i < COUNT_OF(brokers); i++)
        brokers[i] = program_start(
            (Launch){.argv = STRINGS((CALLWARDEN), "serve", "--dir", scratch_directory(), "--store", url)});
    for (size_t i = 0; i < COUNT_OF(brokers); i++)
        eventually(program_has_ended(&brokers[i]) || strstr(program_err(&brokers[i]), "listening"));
    for (size_t i = 0; i < COUNT_OF(brokers); i++)
        assert_status(program_end(&brokers[i], SIGTERM), 0);
    assert_string(database_run(url, "SELECT count(*) FROM head"), "1");
}

/* As when a standby that lacked the last commit takes over. */
Test(hosts, a_host_does_not_build_on_events_that_the_database_has_lost) {
    Fleet fleet = fleet_start(NULL, NULL);
    assert_like(decide(fleet.a, "'tool':'search'"), "{'count':1}");
    kill(fleet.a->program.pid, SIGSTOP);
    daemon_tamper(fleet.a, "DELETE FROM events; DELETE FROM requests");
    for (int i = 0; i < 2; i++)
        eventually(answer_of(fleet.b, "'tool':'search','request_id':'other'"));
    kill(fleet.a->program.pid, SIGCONT);
    eventually(answer_of(fleet.a, "'tool':'search','dry_run':true"));
    assert_like(decide(fleet.a, "'tool':'search'"), "{'count':1,'event_id':3}");
    fleet_stop(&fleet);
}
