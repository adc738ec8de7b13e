/* The broker as a process: its files, its start and its signals. */
#include "tests/support/checks.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

SUITE(broker_serve);

static unsigned mode_of(const char *path) {
    struct stat status;
    cr_assert_eq(stat(path, &status), 0, "%s", path);
    return status.st_mode & 0777;
}

static void open_umask(void) {
    umask(0);
}

Test(broker_serve, its_files_are_private_whatever_the_umask) {
    Daemon *daemon = DAEMON(.prepare = open_umask, .sqlite = true);
    assert_allowed(daemon, "'tool':'t'");
    cr_assert_eq(mode_of(daemon->agent_socket), 0600);
    cr_assert_eq(mode_of(daemon->admin_socket), 0600);
    cr_assert_eq(mode_of(daemon->database), 0600);
    cr_assert_eq(mode_of(formatted("%s-wal", daemon->database)), 0600);
    cr_assert_eq(mode_of(formatted("%s-shm", daemon->database)), 0600);
    cr_assert_eq(mode_of(formatted("%s/agent", daemon->dir)) & 0022, 0);
    daemon_stop(daemon);
}

static void assert_serves_in(const char *dir, const char *const *env) {
    Program broker = program_start((Launch){.argv = STRINGS(CALLWARDEN, "serve"), .env = env});
    Wire *wire;
    eventually((wire = wire_try_open(formatted("%s/agent/agent.sock", dir))) || program_has_ended(&broker));
    cr_assert_not_null(wire, "%s", program_err(&broker));
    assert_like(ask(wire, "hello", "{}"), "{'role':'agent'}");
    cr_assert(file_exists(formatted("%s/admin.sock", dir)) && file_exists(formatted("%s/state.db", dir)));
    assert_string(assert_status(program_end(&broker, SIGTERM), 0).out, "");
}

Test(broker_serve, finds_and_makes_its_directory_by_the_environment) {
    const char *top = scratch_directory();
    const char *home = formatted("HOME=%s/home", top), *state = formatted("XDG_STATE_HOME=%s/xdg", top);
    assert_serves_in(formatted("%s/a/b", top), STRINGS(home, state, formatted("CALLWARDEN_DIR=%s/a/b", top)));
    assert_serves_in(formatted("%s/xdg/callwarden", top), STRINGS(home, state));
    assert_serves_in(formatted("%s/home/.local/state/callwarden", top), STRINGS(home, "XDG_STATE_HOME"));
}

Test(broker_serve, the_sockets_can_be_put_elsewhere) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    const char *elsewhere = scratch_directory();
    snprintf(daemon->agent_socket, sizeof daemon->agent_socket, "%s/a", elsewhere);
    snprintf(daemon->admin_socket, sizeof daemon->admin_socket, "%s/b", elsewhere);
    daemon->options.flags = STRINGS("--socket", daemon->agent_socket, "--admin-socket", daemon->admin_socket);
    daemon_start(daemon);
    assert_like(ask(daemon->agent, "hello", "{}"), "{'role':'agent'}");
    assert_like(ask(daemon->admin, "hello", "{}"), "{'role':'admin'}");
    cr_assert_not(file_exists(formatted("%s/admin.sock", daemon->dir)));
    daemon_stop(daemon);
}

Test(broker_serve, a_socket_path_that_cannot_be_used_is_named) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    daemon->options.flags = STRINGS("--socket", formatted("%s/%s", daemon->dir, repeated("x", 108)));
    assert_contains(daemon_refusal(daemon), "xxxx");

    const char *notes = file_write(formatted("%s/notes", daemon->dir), "keep me");
    daemon->options.flags = STRINGS("--socket", notes);
    assert_contains(daemon_refusal(daemon), notes);
    assert_text(file_read(notes), "keep me");
}

Test(broker_serve, one_path_for_both_sockets_is_refused) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    daemon->options.flags = STRINGS("--socket", daemon->admin_socket);
    assert_contains(daemon_refusal(daemon), daemon->admin_socket);
}

Test(broker_serve, the_agent_directory_holds_only_the_socket_and_outlives_a_restart) {
    Daemon *daemon = DAEMON();
    const char *agent = formatted("%s/agent", daemon->dir);
    Program mounted = program_start((Launch){
        .argv = STRINGS("sh", "-c", "echo in; read -r _; ls -A"), .directory = agent, .interactive = true});
    eventually(*program_out(&mounted));
    daemon_stop(daemon);
    daemon_start(daemon);
    assert_string(program_wait(&mounted).out, "in\nagent.sock\n");
    daemon_stop(daemon);
}

Test(broker_serve, a_second_broker_leaves_the_first_untouched) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    const char *before = daemon_sql(daemon, "SELECT id, hash FROM audit ORDER BY id");
    Outcome second = daemon_command(daemon, "serve");
    cr_assert_neq(second.status, 0);
    assert_contains(second.err, daemon->dir);
    assert_string(daemon_sql(daemon, "SELECT id, hash FROM audit ORDER BY id"), before);
    daemon->agent = wire_open(daemon->agent_socket);
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    assert_like(ask(wire_open(daemon->admin_socket), "hello", "{}"), "{'role':'admin'}");
    daemon_stop(daemon);
}

Test(broker_serve, a_broker_of_another_directory_does_not_take_a_live_socket) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    Outcome second = daemon_command(daemon, "serve", "--dir", scratch_directory(), "--policy",
                                    daemon->policy_file, "--socket", daemon->agent_socket);
    cr_assert_neq(second.status, 0);
    assert_contains(second.err, daemon->agent_socket);
    daemon->agent = wire_open(daemon->agent_socket);
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    daemon_stop(daemon);
}

Test(broker_serve, sigterm_answers_every_call_that_it_has_committed) {
    Daemon *daemon = DAEMON();
    Wire *wire = wire_open(daemon->agent_socket);
    CLEANUP(buffer_deinit) Buffer calls = {0};
    for (int i = 0; i < 500; i++)
        wire_pack(wire, &calls, "check", call_params("'tool':'t'"));
    wire_send(wire, buffer_text(&calls));
    wire_receive(wire);
    daemon_stop(daemon);

    long answers = 1;
    for (Message reply; wire_try_receive(wire, &reply); answers++)
        assert_like(reply.result, "{'decision':'allow'}");
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT calls FROM call_counts"), answers);
}

Test(broker_serve, sighup_reloads_and_a_bad_file_changes_nothing) {
    Daemon *daemon = DAEMON(.policy = "deny: [a]");
    file_write(daemon->policy_file, "deny: [b]");
    kill(daemon->program.pid, SIGHUP);
    eventually(member(decide(daemon, "'tool':'b'"), "code"));
    assert_allowed(daemon, "'tool':'a'");

    file_write(daemon->policy_file, "\ndeyn: [c]");
    kill(daemon->program.pid, SIGHUP);
    eventually(strstr(daemon_log(daemon), "policy.yaml:2:"));
    assert_denied(daemon, "TOOL_DENIED", "'tool':'b'");
    daemon_stop(daemon);
}

Test(broker_serve, every_answer_survives_a_crash_that_needs_no_clean_up) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 2");
    assert_allowed(daemon, "'tool':'t'");
    daemon_restart(daemon);
    assert_like(assert_allowed(daemon, "'tool':'t'"), "{'count':2}");
    daemon_restart(daemon);
    assert_denied(daemon, "MAX_CALLS_EXCEEDED", "'tool':'t'");
    daemon_stop(daemon);
}

Test(broker_serve, with_no_policy_it_says_so_and_enforces_the_workers_options) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'rm'");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm','options':{'deny':['rm']}");
    assert_string(event_types(daemon, "r"), "tool.executed tool.blocked");
    assert_like(ask(daemon->admin, "status", "{}"), "{'policy':null}");
    cr_assert_not_null(strcasestr(daemon_stop(daemon), "no policy"));
}

Test(broker_serve, a_policy_that_has_gone_missing_stops_the_start) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    daemon_stop(daemon);
    unlink(daemon->policy_file);
    assert_contains(daemon_refusal(daemon), "--no-policy");
    assert_contains(daemon_refusal(daemon), "--no-policy");

    daemon->options.flags = STRINGS("--no-policy");
    assert_allowed(daemon_start(daemon), "'tool':'rm'");
    daemon_stop(daemon);
    daemon->options.flags = NULL;
    assert_allowed(daemon_start(daemon), "'tool':'rm'");
    daemon_stop(daemon);
}

Test(broker_serve, the_flags_choose_the_policy) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = "deny: [a]"});
    const char *other = formatted("%s/other.yaml", daemon->dir);
    daemon->options.flags = STRINGS("--policy", other);
    assert_contains(daemon_refusal(daemon), other);
    file_write(other, "deny: {");
    assert_contains(daemon_refusal(daemon), formatted("%s:", other));

    file_write(other, "deny: [b]");
    assert_allowed(daemon_start(daemon), "'tool':'a'");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'b'");
    daemon_stop(daemon);
    daemon->options.flags = STRINGS("--no-policy");
    assert_allowed(daemon_start(daemon), "'tool':'a'");
    daemon_stop(daemon);
}

Test(broker_serve, a_default_policy_that_cannot_be_read_is_not_taken_for_none) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    cr_assert_eq(symlink("moved-away.yaml", daemon->policy_file), 0);
    assert_contains(daemon_refusal(daemon), daemon->policy_file);
}

Test(broker_serve, a_wrong_flag_is_a_usage_error) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = "deny: [a]"});
    assert_contains(assert_status(daemon_command(daemon, "serve", "--sync", "never"), 2).err, "--sync");
    assert_contains(assert_status(daemon_command(daemon, "serve", "--retain", "90"), 2).err, "--retain");
    assert_contains(assert_status(daemon_command(daemon, "serve", "--polcy", "x"), 2).err, "--polcy");
    assert_contains(assert_status(daemon_command(daemon, "serve", "policy.yaml"), 2).err, "policy.yaml");
    assert_status(daemon_command(daemon, "serve", "--policy", daemon->policy_file, "--no-policy"), 2);
    daemon->options.flags = STRINGS("--agent-group", "no-such-group");
    assert_contains(daemon_refusal(daemon), "no-such-group");
}

Test(broker_serve, status_describes_the_broker) {
    Daemon *daemon = DAEMON(.policy = "{deny: [rm], require_approval: [pay]}");
    assert_allowed(daemon, "'tool':'t'");
    assert_allowed(daemon, "'tool':'t'");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    assert_held(daemon, "'tool':'pay'");
    const Value *status = ask(daemon->admin, "status", "{}");
    assert_like(
        status,
        "{'version':'" CALLWARDEN_VERSION "','protocol':1,'policy_file':'%s','sync':'always','connections':2,"
        "'decisions':{'allow':2,'deny':1,'escalate':1},'pending':1,'pauses':[],'workers_have_admin':true}",
        daemon->policy_file);
    assert_string(daemon_sql(daemon, "SELECT id, hash, policy FROM audit ORDER BY id DESC LIMIT 1"),
                  formatted("%ld|%s|%s", integer_at(status, "audit_head.id"),
                            string_at(status, "audit_head.hash"), string_at(status, "policy")));
    cr_assert_gt(integer_at(status, "store.bytes"), 0);
    daemon_restart(daemon);
    assert_like(ask(daemon->admin, "status", "{}"), "{'pending':1}");
    daemon_stop(daemon);
}
