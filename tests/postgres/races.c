/*
 * One host has decided a call and not yet committed it, and another gets in first. The slow host's calls
 * leave a label, and a lock on that table stops them just before the commit.
 */
#include "tests/postgres/fleet.h"

#include <signal.h>
#include <unistd.h>

SUITE(races);

#define SLOW_TOOLS "tools: {slow: {leaves: [slow]}}\n"

static PGconn *stall(const Fleet *fleet, const char *call) {
    PGconn *holder = table_lock(fleet->url, "labels", "SHARE");
    wire_request(fleet->a->agent, "check", "%s", json_text(call_params("'tool':'slow',%s", call)));
    table_await_waiter(holder, "labels");
    return holder;
}

static const Value *release(const Fleet *fleet, PGconn *holder) {
    PQfinish(holder);
    return next_answer(fleet->a);
}

Test(races, a_stalled_host_holds_nobody_up_and_its_ids_follow_theirs) {
    Fleet fleet = fleet_start(NULL, SLOW_TOOLS "limits: [{name: all, max_amount: 10, settle: true}]");
    PGconn *holder = stall(&fleet, "'request_id':'a','risk':{'amount':6}");
    long first = integer_at(assert_allowed(fleet.b, "'tool':'t','risk':{'amount':4}"), "event_id");
    assert_like(release(&fleet, holder), "{'decision':'allow','event_id':%ld}", first + 1);
    assert_like(ask(fleet.c->agent, "finish", "{'event_id':%ld,'ok':true,'amount':1}", first + 1),
                "{'event_id':%ld}", first + 2);
    assert_string(daemon_sql(fleet.a, "SELECT used FROM limit_usage"), "5");
    assert_like(decide(fleet.a, "'tool':'slow','request_id':'a','risk':{'amount':1}"), "{'count':2}");
    assert_string(daemon_sql(fleet.a, "SELECT count(*) FROM audit WHERE request_id = 'a'"), "3");
    fleet_stop(&fleet);
}

Test(races, the_last_of_a_budget_goes_to_one_host) {
    Fleet fleet = fleet_start(NULL, SLOW_TOOLS "limits: [{name: all, max_amount: 10, window: 1h}]");
    PGconn *holder = stall(&fleet, "'request_id':'a','risk':{'amount':6}");
    assert_allowed(fleet.b, "'tool':'t','risk':{'amount':4.000001}");
    assert_like(release(&fleet, holder), "{'code':'LIMIT_EXCEEDED','limit':{'used':4.000001}}");
    assert_string(daemon_sql(fleet.a, "SELECT count(*) FROM labels"), "0");
    fleet_stop(&fleet);
}

Test(races, a_pause_stops_a_call_that_was_already_decided) {
    Fleet fleet = fleet_start(NULL, SLOW_TOOLS);
    PGconn *holder = stall(&fleet, "'request_id':'a'");
    ask(fleet.b->admin, "pause", "{'all':true}");
    assert_like(release(&fleet, holder), "{'code':'PAUSED'}");
    fleet_stop(&fleet);
}

Test(races, two_hosts_that_start_one_request_share_its_count) {
    Fleet fleet = fleet_start(NULL, SLOW_TOOLS);
    daemon_reload(fleet.b, "{}");
    PGconn *holder = stall(&fleet, "'request_id':'r'");
    assert_like(decide(fleet.b, "'tool':'slow'"), "{'count':1}");
    assert_like(release(&fleet, holder), "{'count':2}");
    fleet_stop(&fleet);
}

Test(races, the_last_use_of_a_sessions_grant_goes_to_one_host) {
    Fleet fleet = fleet_start(NULL, "require_approval: [pay]");
    const char *id =
        string_at(ask(fleet.c->admin, "grant", "{'session_id':'s','tiers':['*'],'uses':1}"), "id");
    /* Both have found the use free before either can take it. */
    PGconn *holder = table_lock(fleet.url, "grant_rows", "SHARE");
    wire_request(fleet.a->agent, "check", "{'tool':'pay','request_id':'a','session_id':'s'}");
    wire_request(fleet.b->agent, "check", "{'tool':'pay','request_id':'b','session_id':'s'}");
    table_await_waiters(holder, "grant_rows", 2);
    PQfinish(holder);
    next_answer(fleet.a);
    next_answer(fleet.b);
    assert_string(
        daemon_sql(fleet.a, "SELECT decision, grant_id FROM audit WHERE decision NOTNULL ORDER BY id"),
        formatted("allow|%s\nescalate|", id));
    fleet_stop(&fleet);
}

Test(races, two_hosts_that_hold_one_call_share_one_approval) {
    Fleet fleet = fleet_start(NULL, "require_approval: [pay]");
    PGconn *holder = table_lock(fleet.url, "approval_rows", "SHARE");
    wire_request(fleet.a->agent, "check", "{'tool':'pay','request_id':'r'}");
    wire_request(fleet.b->agent, "check", "{'tool':'pay','request_id':'r'}");
    table_await_waiters(holder, "approval_rows", 2);
    PQfinish(holder);
    assert_string(string_at(next_answer(fleet.a), "approval_id"),
                  string_at(next_answer(fleet.b), "approval_id"));
    assert_string(daemon_sql(fleet.a, "SELECT type FROM approval_rows JOIN audit ON audit.id = key"),
                  "approval.opened");
    assert_like(ask(fleet.c->admin, "status", "{}"), "{'pending':1}");
    fleet_stop(&fleet);
}

Test(races, votes_that_two_hosts_take_at_once_both_count) {
    Fleet fleet = fleet_start(NULL, formatted("approvals: {vouched_by: %u}\n"
                                              "rules: [{name: two, then: approval, quorum: 2}]",
                                              geteuid()));
    const char *id = assert_held(fleet.c, "'tool':'pay'");
    PGconn *holder = table_lock(fleet.url, "vote_rows", "SHARE");
    wire_request(fleet.a->admin, "approve", "{'id':'%s','by':'ann'}", id);
    wire_request(fleet.b->admin, "approve", "{'id':'%s','by':'bo'}", id);
    table_await_waiters(holder, "vote_rows", 2);
    PQfinish(holder);
    wire_receive(fleet.a->admin);
    wire_receive(fleet.b->admin);
    assert_string(daemon_sql(fleet.c, "SELECT person FROM votes ORDER BY person"), "ann\nbo");
    assert_allowed(fleet.c, "'tool':'pay'");
    fleet_stop(&fleet);
}

/* Lets the slow host try to commit, and stops its next try at the same place. */
static PGconn *stall_again(const Fleet *fleet, PGconn *holder) {
    PGconn *next = database_connect(fleet->url);
    cr_assert(PQsendQuery(next, "BEGIN; LOCK TABLE labels IN SHARE MODE"));
    table_await_waiters(holder, "labels", 2);
    PQfinish(holder);
    for (PGresult *result; (result = PQgetResult(next));)
        PQclear(result);
    table_await_waiter(next, "labels");
    return next;
}

Test(races, a_host_that_loses_twice_gets_a_turn_and_only_its_request_waits) {
    Fleet fleet = fleet_start(NULL, SLOW_TOOLS);
    PGconn *holder = stall(&fleet, "'request_id':'r'");
    for (int lost = 0; lost < 2; lost++) {
        assert_allowed(fleet.b, "'tool':'t'");
        holder = stall_again(&fleet, holder);
    }
    wire_request(fleet.b->agent, "check", "{'tool':'t','request_id':'r'}");
    eventually(*database_say(
        holder, "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
                " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"));
    assert_allowed(fleet.c, "'tool':'t','request_id':'other'");
    assert_like(release(&fleet, holder), "{'decision':'allow'}");
    assert_like(next_answer(fleet.b), "{'count':3}");
    assert_string(daemon_sql(fleet.a, "SELECT host FROM audit WHERE decision NOTNULL ORDER BY id"),
                  "b\nb\nc\na\nb");
    fleet_stop(&fleet);
}

Test(races, a_stalled_call_that_was_resent_to_another_host_is_charged_once) {
    Fleet fleet = fleet_start(NULL, SLOW_TOOLS "limits: [{name: all, max_calls: 9}]");
    daemon_reload(fleet.b, "limits: [{name: all, max_calls: 9}]");
    Wire *old = wire_open(fleet.a->agent_socket);
    PGconn *holder = table_lock(fleet.url, "labels", "SHARE");
    wire_request(old, "check", "{'tool':'slow','request_id':'r','attempt':'1'}");
    table_await_waiter(holder, "labels");
    wire_close(old);
    assert_allowed(fleet.b, "'tool':'slow','attempt':'1','resend':true");
    PQfinish(holder);
    assert_like(decide(fleet.a, "'tool':'slow'"), "{'count':2}");
    assert_string(daemon_sql(fleet.a, "SELECT used FROM limit_usage"), "2");
    fleet_stop(&fleet);
}

Test(races, a_finish_that_the_last_step_of_a_recount_did_not_see_still_settles) {
    Fleet fleet = fleet_start(NULL, "{}");
    cr_assert_eq(count_answers(fleet.a, 1100, "'tool':'t','request_id':'r%d'", "{'count':1}"), 1100);
    long call = integer_at(assert_allowed(fleet.a, "'tool':'pay','risk':{'amount':6}"), "event_id");
    /* So that the recount falls to the first host. */
    kill(fleet.b->program.pid, SIGSTOP);
    kill(fleet.c->program.pid, SIGSTOP);
    PGconn *holder = table_lock(fleet.url, "reservations", "SHARE");
    daemon_reload(fleet.a,
                  "limits: [{name: all, when: {tools: [pay]}, max_amount: 9, window: 1h, settle: true}]");
    table_await_waiter(holder, "reservations");
    kill(fleet.b->program.pid, SIGCONT);
    kill(fleet.c->program.pid, SIGCONT);
    ask(fleet.b->agent, "finish", "{'event_id':%ld,'ok':true,'amount':1}", call);
    PQfinish(holder);
    assert_like(decide(fleet.a, "'tool':'pay','risk':{'amount':1},'dry_run':true"),
                "{'explain':{'limits':[{'used':1}]}}");
    fleet_stop(&fleet);
}
