/* The library against a real broker. */
#include "tests/integration/client_fixture.h"

#include <regex.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE(client_calls);

#define POLICY "{deny: [rm], require_approval: [pay], max_calls_per_request: 3}"

static const char *pending_id(Daemon *daemon) {
    return string_at(ask(daemon->admin, "approvals", "{'status':'pending'}"), "approvals.0.id");
}

Test(client_calls, a_check_is_true_only_on_an_allow) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir, .agent_id = "bot");
    cr_assert(callwarden_check(client, CALLWARDEN_CALL(.tool = "search")));
    assert_last(client, CALLWARDEN_ALLOWED, "{'count':1}");
    cr_assert(callwarden_send(client, "check", "{\"tool\":\"search\",\"agent_id\":null}"));
    assert_last(client, CALLWARDEN_ALLOWED, "{'count':2}");
    cr_assert_not(callwarden_send(client, "check", "{\"tool\":\"rm\"}"));
    assert_last(client, CALLWARDEN_DENIED, "{'code':'TOOL_DENIED'}");
    cr_assert_not(callwarden_check(client, CALLWARDEN_CALL(.tool = "pay")));
    assert_last(client, CALLWARDEN_NEEDS_APPROVAL, "{'approval_id':'%s'}", pending_id(daemon));

    const char *id = approve(daemon, callwarden_result_text(callwarden_last_result(client), "approval_id"));
    cr_assert(callwarden_check(client, CALLWARDEN_CALL(.tool = "pay", .approval_id = id)));
    cr_assert_not(callwarden_send(client, "status", NULL));
    assert_last(client, CALLWARDEN_FAILED, "{'code':'FORBIDDEN'}");
    assert_string(
        daemon_sql(daemon, "SELECT DISTINCT request_id, agent_id FROM audit WHERE decision NOT NULL"),
        formatted("%s|bot", callwarden_request_id(client)));
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, a_new_id_is_a_uuid_of_version_7) {
    char first[CALLWARDEN_ID_SIZE], second[CALLWARDEN_ID_SIZE];
    Millis before = clock_millis(CLOCK_REALTIME);
    cr_assert_str_neq(callwarden_new_id(first), callwarden_new_id(second));
    regex_t form;
    regcomp(&form, "^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$", REG_EXTENDED);
    cr_assert_eq(regexec(&form, first, 0, NULL, 0), 0, "%s", first);
    regfree(&form);
    Millis time = strtoll(formatted("%.8s%.4s", first, first + 9), NULL, 16);
    cr_assert(before <= time && time <= clock_millis(CLOCK_REALTIME));
}

Test(client_calls, an_option_comes_before_the_environment) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    setenv("CALLWARDEN_DIR", scratch_directory(), true);
    setenv("CALLWARDEN_SOCKET", daemon->agent_socket, true);
    setenv("CALLWARDEN_ADMIN_SOCKET", formatted("%s/none", scratch_directory()), true);
    setenv("CALLWARDEN_REQUEST_ID", "ambient", true);
    callwarden_client *worker = CLIENT(),
                      *admin = CLIENT(.admin = true, .dir = daemon->dir, .request_id = "own");
    cr_assert(callwarden_send(worker, "hello", NULL) && callwarden_send(admin, "hello", NULL));
    assert_last(worker, CALLWARDEN_DONE, "{'role':'agent'}");
    assert_last(admin, CALLWARDEN_DONE, "{'role':'admin'}");
    assert_string(callwarden_request_id(worker), "ambient");
    assert_string(callwarden_request_id(admin), "own");
    callwarden_free(worker);
    callwarden_free(admin);
    daemon_stop(daemon);
}

static bool ask_again_and_fail(void *client, callwarden_report *report) {
    callwarden_check(client, CALLWARDEN_CALL(.tool = "rm"));
    report->error = formatted("\xff%s", repeated("x", 5000));
    return false;
}

Test(client_calls, a_guard_runs_its_tool_only_on_an_allow_and_reports) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir, .request_id = "r");
    cr_assert(callwarden_guard(client, CALLWARDEN_CALL(.tool = "t"), ask_again_and_fail, client));
    assert_last(client, CALLWARDEN_ALLOWED, "{'count':1,'event_id':%ld}",
                daemon_sql_integer(daemon, "SELECT parent_id FROM audit WHERE type = 'tool.failed'"));
    cr_assert_not(callwarden_guard(client, CALLWARDEN_CALL(.tool = "rm"), ask_again_and_fail, client));
    cr_assert_not(
        callwarden_guard(client, CALLWARDEN_CALL(.tool = "t", .dry_run = true), ask_again_and_fail, client));
    assert_string(event_types(daemon, "r"), "tool.executed tool.blocked tool.failed tool.blocked");
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, a_waiting_check_outlasts_a_crash_and_holds_up_no_other) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    Heard payment = {0}, held = {0};
    client_on_hold(client, hear, &held);
    callwarden_start_check(client, CALLWARDEN_CALL(.tool = "pay", .wait_ms = PATIENCE_MS), hear, &payment);
    const char *id = string_at(hear_until(client, &held, 1), "approval_id");
    daemon_restart(daemon);
    cr_assert(callwarden_check(client, CALLWARDEN_CALL(.tool = "search")));
    cr_assert_eq(payment.count, 0);
    approve(daemon, id);
    assert_like(hear_until(client, &payment, 1), "{'decision':'allow','approval_id':'%s'}", id);
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, a_wait_that_runs_out_still_needs_approval_and_can_be_taken_up_by_its_id) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    cr_assert_not(callwarden_check(client, CALLWARDEN_CALL(.tool = "pay", .wait_ms = 100)));
    const char *id = pending_id(daemon);
    assert_last(client, CALLWARDEN_NEEDS_APPROVAL, "{'approval_id':'%s'}", id);

    Heard payment = {0}, held = {0};
    client_on_hold(client, hear, &held);
    callwarden_start_check(client, CALLWARDEN_CALL(.tool = "pay", .approval_id = id, .wait_ms = PATIENCE_MS),
                           hear, &payment);
    hear_until(client, &held, 1);
    ask(daemon->admin, "reject", "{'id':'%s'}", id);
    assert_like(hear_until(client, &payment, 1), "{'code':'APPROVAL_REJECTED'}");
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, a_cancelled_wait_spends_nothing) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    Heard payment = {0}, held = {0};
    client_on_hold(client, hear, &held);
    callwarden_start_check(client, CALLWARDEN_CALL(.tool = "pay", .wait_ms = PATIENCE_MS), hear, &payment);
    const char *id = string_at(hear_until(client, &held, 1), "approval_id");
    callwarden_cancel(client, &payment);
    approve(daemon, id);
    cr_assert(callwarden_send(client, "hello", NULL) && callwarden_send(client, "hello", NULL));
    assert_approval(daemon, id, "approved");
    callwarden_free(client);
    cr_assert_eq(payment.count, 0);
    daemon_stop(daemon);
}

Test(client_calls, large_and_many_calls_in_flight_are_each_counted_once_across_a_crash) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    callwarden_client *client = CLIENT(.dir = daemon->dir, .request_id = "r");
    const char *large = formatted("\"%s\"", repeated("x", 4 << 20));
    Heard heard = {0};
    for (int i = 0; i < 500; i++)
        callwarden_start_check(client, CALLWARDEN_CALL(.tool = "t", .args_json = i == 250 ? large : NULL),
                               hear, &heard);
    hear_until(client, &heard, 1);
    daemon_restart(daemon);
    assert_like(hear_until(client, &heard, 500), "{'decision':'allow'}");
    assert_string(daemon_sql(daemon, "SELECT calls FROM call_counts"), "500");
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, the_deepest_arguments_that_it_sends_are_accepted) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    const char *deep = formatted("%s%s", repeated("[", 29), repeated("]", 29));
    cr_assert(callwarden_check(client, CALLWARDEN_CALL(.tool = "t", .args_json = deep)));
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, children_of_a_fork_share_the_request_but_not_the_answers) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    Heard parents = {0};
    cr_assert(callwarden_fd(client) >= 0);
    callwarden_start_check(client, CALLWARDEN_CALL(.tool = "other"), hear, &parents);
    int allowed = 0, status;
    pid_t children[6];
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if ((children[i] = fork()) == 0) {
            bool may = callwarden_check(client, CALLWARDEN_CALL(.tool = "t"));
            callwarden_free(client);
            _exit(may + 100 * parents.count);
        }
    }
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        cr_assert(waitpid(children[i], &status, 0) > 0 && WIFEXITED(status));
        allowed += WEXITSTATUS(status);
    }
    cr_assert_eq(allowed, 3);
    assert_like(hear_until(client, &parents, 1), "{'decision':'allow','count':1}");
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_calls, a_watch_has_no_gap_across_a_crash_and_ends_with_one_failure) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    callwarden_client *client =
        callwarden_new(CALLWARDEN_OPTIONS(.dir = daemon->dir, .admin = true, .timeout_ms = 3000));
    Heard events = {0};
    callwarden_on_event(client, hear, &events);
    assert_allowed(daemon, "'tool':'before'");
    cr_assert(callwarden_send(client, "watch", "{\"types\":[\"tool.*\"]}"));
    assert_allowed(daemon, "'tool':'first'");
    assert_like(hear_until(client, &events, 1), "{'tool':'first'}");
    daemon_restart(daemon);
    assert_allowed(daemon, "'tool':'second'");
    assert_like(hear_until(client, &events, 2), "{'tool':'second'}");
    daemon_stop(daemon);
    assert_like(hear_until(client, &events, 3), "{'code':'UNAVAILABLE'}");
    callwarden_free(client);
    cr_assert_eq(events.count, 3);
}
