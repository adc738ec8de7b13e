/* One thing goes wrong, at a moment that the test chooses by holding a lock that the batch needs. */
#include "tests/postgres/fleet.h"

#include <signal.h>
#include <stdlib.h>

SUITE(outages);

#define POLICY "{require_approval: [pay], tools: {pay: {leaves: [paid]}}}"
#define PAY "'tool':'pay','request_id':'r','attempt':'t'"

/* The broker must read the labels before it decides, and write one after it has spent the approval. */
#define BEFORE_DECIDING "ACCESS EXCLUSIVE"
#define BEFORE_COMMIT "SHARE"

static PGconn *stall(const Fleet *fleet, const char *approval_id, const char *lock) {
    PGconn *holder = table_lock(fleet->url, "labels", lock);
    wire_request(fleet->a->agent, "check", "{" PAY ",'approval_id':'%s'}", approval_id);
    table_await_waiter(holder, "labels");
    return holder;
}

static void assert_paid_once(const Fleet *fleet, const char *host) {
    assert_string(
        daemon_sql(fleet->a, "SELECT host FROM audit WHERE type = 'tool.executed' AND tool = 'pay'"), host);
    assert_string(daemon_sql(fleet->a, "SELECT status FROM approvals"), "used");
}

Test(outages, a_broker_killed_in_a_batch_has_spent_nothing) {
    Fleet fleet = fleet_start(NULL, POLICY);
    const char *id = approve(fleet.a, assert_held(fleet.a, "'tool':'pay'"));
    PGconn *holder = stall(&fleet, id, BEFORE_DECIDING);
    daemon_kill(fleet.a);
    PQfinish(holder);
    assert_like(decide(fleet.b, PAY ",'resend':true,'approval_id':'%s'", id),
                "{'decision':'allow','repeated':null}");
    assert_denied(daemon_start(fleet.a), "APPROVAL_ALREADY_USED", "'tool':'pay','approval_id':'%s'", id);
    assert_paid_once(&fleet, "b");
    fleet_stop(&fleet);
}

/* Its last flight is in the server's hands by then. */
Test(outages, a_broker_frozen_with_its_commit_on_the_way_holds_nobody_up) {
    Fleet fleet = fleet_start(NULL, POLICY);
    const char *id = approve(fleet.a, assert_held(fleet.a, "'tool':'pay'"));
    PGconn *holder = stall(&fleet, id, BEFORE_COMMIT);
    kill(fleet.a->program.pid, SIGSTOP);
    PQfinish(holder);
    assert_denied(fleet.b, "APPROVAL_ALREADY_USED", "'tool':'pay','approval_id':'%s'", id);
    kill(fleet.a->program.pid, SIGCONT);
    assert_like(next_answer(fleet.a), "{'decision':'allow'}");
    assert_paid_once(&fleet, "a");
    fleet_stop(&fleet);
}

/* The batch's second call must read, which sends the first one's write ahead of the commit. */
Test(outages, a_broker_frozen_with_a_row_locked_is_evicted_and_allows_nothing_when_it_thaws) {
    Fleet fleet = fleet_start(NULL, POLICY);
    const char *id = approve(fleet.a, assert_held(fleet.a, "'tool':'pay'"));
    PGconn *holder = table_lock(fleet.url, "labels", "SHARE");
    kill(fleet.a->program.pid, SIGSTOP);
    wire_request(fleet.a->agent, "check", "{" PAY ",'approval_id':'%s'}", id);
    wire_request(fleet.a->agent, "wait", "{'approval_id':'%s','timeout_ms':0}", id);
    kill(fleet.a->program.pid, SIGCONT);
    table_await_waiter(holder, "labels");
    kill(fleet.a->program.pid, SIGSTOP);
    PQfinish(holder);
    assert_allowed(fleet.c, "'tool':'search','request_id':'other'");
    assert_allowed(fleet.b, "'tool':'pay','approval_id':'%s'", id);

    kill(fleet.a->program.pid, SIGCONT);
    cr_assert_null(next_answer(fleet.a));
    cr_assert_null(next_answer(fleet.a));
    assert_denied(fleet.a, "APPROVAL_ALREADY_USED", PAY ",'resend':true,'approval_id':'%s'", id);
    assert_paid_once(&fleet, "b");
    fleet_stop(&fleet);
}

/* To PostgreSQL such a client is active, so none of its timeouts would end it. */
Test(outages, a_holder_frozen_halfway_through_sending_loses_its_turn_too) {
    Fleet fleet = fleet_start(NULL, NULL);
    PGconn *frozen = database_connect(fleet.url);
    database_say(frozen, "BEGIN; SELECT * FROM head FOR UPDATE");
    cr_assert(PQenterPipelineMode(frozen) &&
              PQsendQueryParams(frozen, "SELECT 1", 0, NULL, NULL, NULL, NULL, 0));
    cr_assert_eq(PQflush(frozen), 0);
    eventually(answer_of(fleet.a, "'tool':'search'"));
    PQfinish(frozen);
    fleet_stop(&fleet);
}

Test(outages, a_broker_killed_with_its_commit_on_the_way_has_charged_once) {
    Fleet fleet = fleet_start(NULL, NULL);
    PGconn *holder = table_lock(fleet.url, "events", "SHARE");
    wire_request(fleet.a->agent, "check", "{" PAY "}");
    table_await_waiter(holder, "events");
    daemon_kill(fleet.a);
    PQfinish(holder);
    assert_like(decide(fleet.b, PAY ",'resend':true"), "{'decision':'allow','count':1}");
    assert_string(daemon_sql(fleet.a, "SELECT calls FROM call_counts"), "1");
    daemon_start(fleet.a);
    fleet_stop(&fleet);
}

Test(outages, a_lock_that_is_never_released_fails_the_batch) {
    Daemon *daemon = DAEMON(.store = suite_database());
    PGconn *holder = table_lock(daemon->store, "events", "SHARE");
    assert_contains(assert_error(daemon->agent, "STORE_FAILED", "check", "{" PAY "}"), "lock timeout");
    PQfinish(holder);
    assert_like(decide(daemon, PAY), "{'count':1}");
    daemon_stop(daemon);
}

Test(outages, while_the_database_is_down_nothing_is_allowed_and_then_all_goes_on) {
    const char *cluster = cluster_new();
    Fleet fleet = fleet_start(cluster, POLICY);
    const char *id = assert_held(fleet.a, "'tool':'pay'");
    Wire *waiter = wire_open(fleet.a->agent_socket);
    uint32_t wait = wire_request(waiter, "wait", "{'approval_id':'%s','timeout_ms':600000}", id);
    ask(waiter, "hello", "{}");
    assert_like(decide(fleet.a, "'tool':'search'"), "{'count':1}");

    cluster_control(cluster, "stop --mode=immediate");
    cr_assert_null(answer_of(fleet.a, "'tool':'search'"));
    assert_error(fleet.b->admin, "STORE_FAILED", "approve", "{'id':'%s'}", id);
    assert_status(daemon_command(fleet.a, "verify"), 4);
    assert_contains(daemon_refusal(daemon_new((DaemonOptions){.store = fleet.url})), "PostgreSQL");

    cluster_control(cluster, "start");
    assert_like(decide(fleet.a, "'tool':'search'"), "{'count':2}");
    approve(fleet.b, id);
    assert_like(wire_result(waiter, wait), "{'status':'approved'}");
    fleet_stop(&fleet);
    cluster_control(cluster, "stop");
}

Test(outages, a_database_that_stops_answering_is_given_up_on) {
    const char *cluster = cluster_new();
    Daemon *daemon = DAEMON(.store = database_new(cluster));
    pid_t server = (pid_t)strtol(file_read(formatted("%s/data/postmaster.pid", cluster)).data, NULL, 10);
    pid_t session = (pid_t)strtol(
        database_run(daemon->store, "SELECT pid FROM pg_stat_activity WHERE application_name = 'callwarden'"),
        NULL, 10);
    require(server > 1 && session > 1, "the cluster's processes were not found");
    kill(server, SIGSTOP);
    kill(session, SIGSTOP);
    const Value *first = answer_of(daemon, "'tool':'search'"), *second = answer_of(daemon, "'tool':'search'");
    kill(server, SIGCONT);
    kill(session, SIGCONT);
    cr_assert(!first && !second);
    eventually(answer_of(daemon, "'tool':'search'"));
    assert_string(daemon_sql(daemon, "SELECT calls FROM call_counts"), "1");
    daemon_stop(daemon);
    cluster_control(cluster, "stop");
}

Test(outages, a_crash_loses_no_answer_even_where_the_server_is_set_not_to_flush) {
    const char *cluster = cluster_new(), *url = database_new(cluster);
    database_run(url, "ALTER SYSTEM SET synchronous_commit = off");
    database_run(url, "ALTER SYSTEM SET wal_writer_delay = '10s'");
    cluster_control(cluster, "restart");
    Daemon *daemon = DAEMON(.store = url);
    for (int count = 1; count <= 5; count++)
        assert_like(decide(daemon, "'tool':'search'"), "{'count':%d}", count);
    cluster_control(cluster, "restart --mode=immediate");
    assert_like(decide(daemon, "'tool':'search'"), "{'count':6}");
    daemon_stop(daemon);
    cluster_control(cluster, "stop");
}
