/* What the library tells the broker beside a call: where its paths lead, and where values came from. */
#include "tests/integration/client_fixture.h"

SUITE(client_files);

static const char *root;

static void in_root(const char *script) {
    assert_status(program_run((Launch){STRINGS("sh", "-ec", script), .directory = root}), 0);
}

static Daemon *start(void) {
    root = scratch_directory();
    in_root(
        "mkdir -p work/src secret; cd work; ln -s ../secret out; ln -s src in; ln -s ../secret/new dangling;"
        "ln -s loop loop; ln -s in/../out chain; ln -s $PWD/../secret absolute; ln -s \"$(printf '\\377')\" "
        "odd");
    return DAEMON(.policy = formatted("{require_approval: [pay], rules: [{name: outside, then: deny, "
                                      "unless: {args: {path: {under: [%s/work, /proc/self/fd]}}}}]}",
                                      root));
}

static const callwarden_call *call_on(const char *tool, const char *path) {
    callwarden_call *call = arena_new(scratch_arena(), sizeof *call);
    *call = *CALLWARDEN_CALL(.tool = tool, .args_json = formatted("{\"path\":\"%s\"}", path),
                             .cwd = formatted("%s/work", root), .home = root);
    return call;
}

Test(client_files, a_path_is_judged_by_where_it_leads) {
    Daemon *daemon = start();
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    const char *inside[] = {"src/a", "in/new/deeper", "./in//", "~/work/in", repeated("x", 300)};
    const char *outside[] = {"out/key",
                             "dangling",
                             "chain/key",
                             "absolute",
                             "loop",
                             "odd",
                             "out/../key",
                             "~/work/out",
                             "missing/../out/key",
                             "/proc/self/cwd/x",
                             "/proc/self/fd/3/x"};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        cr_assert(callwarden_check(client, call_on("read", inside[i])), "%s", inside[i]);
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        cr_assert_not(callwarden_check(client, call_on("read", outside[i])), "%s", outside[i]);
        assert_last(client, CALLWARDEN_DENIED, "{'rule':'outside'}");
    }
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE tool = 'read'"),
                 COUNT_OF(inside) + COUNT_OF(outside));
    cr_assert_not(callwarden_send(
        client, "check", formatted("{\"tool\":\"read\",\"args\":{\"path\":\"%s/work/out\"}}", root)));
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_files, a_link_that_changes_while_the_call_waits_is_followed_again) {
    Daemon *daemon = start();
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    callwarden_call call = *call_on("pay", "in/a");
    call.wait_ms = PATIENCE_MS;
    Heard held = {0}, heard = {0};
    client_on_hold(client, hear, &held);
    callwarden_start_check(client, &call, hear, &heard);
    const char *id = string_at(hear_until(client, &held, 1), "approval_id");
    in_root("ln -sfn ../secret work/in");
    approve(daemon, id);
    assert_like(hear_until(client, &heard, 1), "{'decision':'deny','rule':'outside'}");
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_files, the_command_takes_paths_from_where_it_is_run) {
    Daemon *daemon = start();
    Launch launch = {STRINGS((CALLWARDEN), "check", "read", "--args", "{\"path\":\"in/a\"}"),
                     daemon_environment(daemon), formatted("%s/work", root)};
    assert_status(program_run(launch), 0);
    launch.directory = root;
    assert_status(program_run(launch), 1);
    daemon_stop(daemon);
}

Test(client_files, a_prepared_check_counts_nothing_and_runs_no_tool) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 1");
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    cr_assert(callwarden_check(client, CALLWARDEN_CALL(.tool = "t", .prepare = true)));
    cr_assert_not(callwarden_guard(client, CALLWARDEN_CALL(.tool = "t", .prepare = true), NULL, NULL));
    assert_contains(
        daemon_command(daemon, "check", "t", "--prepare", "--request", callwarden_request_id(client)).out,
        "[prepared]");
    cr_assert(callwarden_check(client, CALLWARDEN_CALL(.tool = "t")));
    callwarden_free(client);
    daemon_stop(daemon);
}

Test(client_files, a_value_is_observed_by_hand) {
    Daemon *daemon =
        DAEMON(.policy =
                   "rules: [{name: new, when: {args: {to: {not_from: [user, 'tool:find']}}}, then: deny}]");
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    const callwarden_call *first = CALLWARDEN_CALL(.tool = "mail", .args_json = "{\"to\":\"a@example.com\"}");
    cr_assert_not(callwarden_check(client, first));
    cr_assert(callwarden_observe(client,
                                 CALLWARDEN_OBSERVATION(.source = "user", .text = "Write to a@example.com")));
    cr_assert(callwarden_check(client, first));
    cr_assert(callwarden_observe(
        client, CALLWARDEN_OBSERVATION(.source = "tool:find", .value_json = "[\"b@example.com\"]")));
    cr_assert(
        callwarden_check(client, CALLWARDEN_CALL(.tool = "mail", .args_json = "{\"to\":\"b@example.com\"}")));
    cr_assert_not(callwarden_observe(client, CALLWARDEN_OBSERVATION(.source = "user")));
    assert_last(client, CALLWARDEN_FAILED, "{'code':'INVALID_PARAMS'}");
    callwarden_free(client);
    daemon_stop(daemon);
}
