/* Who may make admin changes when everything runs as one OS user. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_access);

#define POLICY "require_approval: [pay]"
#define FORBIDDEN "SELECT count(*) FROM audit WHERE type = 'broker.forbidden'"
#define expect(status, ...) assert_status(daemon_command(daemon, __VA_ARGS__), status)

/* A script that leaves its session, its parent and its environment, and then waits for the file DIR/go. */
static const char *in_hiding(const Daemon *daemon, const char *command) {
    const char *wait =
        formatted("for i in $(seq 3000); do [ -e %s/go ] && break; sleep 0.01; done", daemon->dir);
    return formatted(
        "(setsid env -i /bin/sh -c 'echo; exec >/dev/null; %s; %s %s --dir %s' &) 2>/dev/null | read _", wait,
        CALLWARDEN, command, daemon->dir);
}

static void let_go(const Daemon *daemon) {
    assert_status(RUN("touch", formatted("%s/go", daemon->dir)), 0);
}

Test(broker_access, a_guarded_command_changes_nothing_but_may_read) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = held_elsewhere(daemon, "'tool':'pay'");
    const char *changes[] = {formatted("approve %s", id), formatted("reject %s", id), "grant --request other",
                             "pause --all", "reload"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        Outcome outcome = daemon_command(daemon, "run", "shell", "--", "sh", "-c",
                                         formatted("%s %s", CALLWARDEN, changes[i]));
        assert_contains(outcome.err, "descends from a guarded command");
        cr_assert_neq(outcome.status, 0);
    }
    cr_assert_eq(daemon_sql_integer(daemon, FORBIDDEN " AND reason LIKE '%%guarded%%'"), COUNT_OF(changes));
    assert_contains(expect(0, "run", "shell", "--", (CALLWARDEN), "approvals").out, id);
    expect(0, "approve", id);
    daemon_stop(daemon);
}

Test(broker_access, the_mark_outlasts_a_double_fork_and_a_restart) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = held_elsewhere(daemon, "'tool':'pay'");
    expect(0, "run", "shell", "--", "sh", "-c", in_hiding(daemon, formatted("approve %s", id)));
    expect(0, "mcp", "--", "sh", "-c", in_hiding(daemon, formatted("approve %s", id)));
    daemon_restart(daemon);
    let_go(daemon);
    eventually(daemon_sql_integer(daemon, FORBIDDEN) == 2);
    assert_approval(daemon, id, "pending");
    daemon_stop(daemon);
}

Test(broker_access, a_guarded_command_may_manage_another_broker) {
    Daemon *daemon = DAEMON(.policy = POLICY), *other = DAEMON(.policy = POLICY);
    expect(0, "run", "shell", "--", (CALLWARDEN), "pause", "--all", "--admin-socket", other->admin_socket);
    daemon_stop(other);
    daemon_stop(daemon);
}

Test(broker_access, a_workers_child_cannot_decide_what_that_worker_asked) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *own = assert_held(daemon, "'tool':'pay','session_id':'s'");
    const char *other = held_elsewhere(daemon, "'tool':'pay','request_id':'other'");
    const char *changes[][2] = {
        {"approve", own}, {"reject", own}, {"grant", "--request=r"}, {"grant", "--session=s"}};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_contains(daemon_command_with(daemon, STRINGS(changes[i][0], changes[i][1])).err,
                        "descends from the worker that asked");
    assert_status(RUN("sh", "-c", in_hiding(daemon, formatted("approve %s", own))), 0);
    daemon_restart(daemon);
    let_go(daemon);
    eventually(daemon_sql_integer(daemon, FORBIDDEN) == COUNT_OF(changes) + 1);
    assert_approval(daemon, own, "pending");
    expect(0, "approve", other);
    expect(0, "reload");
    approve(daemon, own);
    daemon_stop(daemon);
}

Test(broker_access, a_shell_that_was_started_before_its_worker_connected_is_marked_too) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = POLICY});
    Program shell = program_start((Launch){.argv = STRINGS("sh"), .interactive = true});
    const char *id = assert_held(daemon_start(daemon), "'tool':'pay'");
    const char *script = in_hiding(daemon, formatted("approve %s", id));
    cr_assert_gt(write(shell.input, script, strlen(script)), 0);
    assert_status(program_wait(&shell), 0);
    let_go(daemon);
    eventually(daemon_sql_integer(daemon, FORBIDDEN) == 1);
    daemon_stop(daemon);
}

Test(broker_access, a_persons_shell_can_approve_after_it_has_asked) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *script =
        "$0 run shell -- true; $0 run pay -- true; $0 check pay;"
        "for id in $($0 approvals | grep -o 'ap_[0-9a-f]*'); do $0 approve $id || exit; done";
    Outcome outcome =
        program_run((Launch){STRINGS("sh", "-c", script, (CALLWARDEN)), daemon_environment(daemon)});
    assert_status(outcome, 0);
    assert_string(daemon_sql(daemon, "SELECT status FROM approvals"), "approved\napproved");
    cr_assert(!strstr(outcome.err, "callwarden approve") && !strstr(outcome.out, "callwarden approve"));
    daemon_stop(daemon);
}
