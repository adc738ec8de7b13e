/* `check` and `run`. */
#include "tests/support/checks.h"

#include <signal.h>

SUITE(cli_workers);

#define POLICY "{deny: [rm], require_approval: [pay], max_calls_per_request: 2}"
#define expect(status, ...) assert_status(daemon_command(daemon, __VA_ARGS__), status)

Test(cli_workers, the_status_of_check_is_the_decision) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_string(expect(0, "check", "t", "--request", "r").out, "allowed: t, call 1\n");
    assert_like(json_parsed(expect(0, "--json", "check", "--request=r", "t").out), "{'count':2}");
    assert_string(expect(1, "check", "t", "--request", "r").out,
                  "denied: t: Max calls exceeded (2) (MAX_CALLS_EXCEEDED)\n");
    assert_contains(expect(3, "check", "pay").out, "It waits for a person as ap_");
    assert_contains(expect(1, "check", "a\033b").out, "denied: a\\u001bb");
    assert_contains(expect(2, "check", "t", "--agent", repeated("a", 257)).err, "agent_id");
    daemon_stop(daemon);
}

Test(cli_workers, every_flag_reaches_the_broker) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    expect(0, "check", "t", "--request=r", "--agent=a", "--session=s", "--user=u", "--action=read",
           "--resource=x", "--call-id=c", "--labels=web, mail", "--labels=z", "--amount=12.50",
           "--currency=USD", "--data-class=pii", "--irreversible", "--args={\"q\": 1}");
    const Value *row = member(ask(daemon->admin, "events", "{'request_id':'r'}"), "events.0");
    assert_like(row, "{'agent_id':'a','session_id':'s','user_id':'u','action':'read','resource':'x',"
                     "'call_id':'c','amount':12.5,'currency':'USD'}");
    assert_like(json_at(row, "args"), "{'q':1}");
    assert_like(json_at(row, "details"), "{'risk':{'data_class':'pii','irreversible':true}}");
    cr_assert_eq(value_count(member(json_at(row, "details"), "labels")), 3);
    assert_contains(expect(1, "check", "t", "--allow", "a,b").out, "TOOL_NOT_ALLOWED");
    assert_contains(expect(1, "check", "t", "--deny", "a,t").out, "TOOL_DENIED");
    assert_contains(expect(1, "check", "t", "--max-calls", "0").out, "MAX_CALLS_EXCEEDED");
    assert_contains(expect(1, "check", "pay", "--approval", "ap_0").out, "APPROVAL_NOT_FOUND");
    expect(3, "check", "t", "--require-approval", "--no-open-approval");
    expect(0, "check", "m", "--model", "--amount", "0.01");
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM approvals"), "0");
    assert_string(daemon_sql(daemon, "SELECT type FROM audit WHERE tool = 'm'"), "model.allowed");
    daemon_stop(daemon);
}

Test(cli_workers, arguments_may_come_from_a_file_as_editors_save_it) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_status(program_run((Launch){.argv = STRINGS((CALLWARDEN), "check", "t", "--args", "-", "--socket",
                                                       daemon->agent_socket),
                                       .input = "\xef\xbb\xbf{\r\n\"q\": 1}\r\n"}),
                  0);
    assert_string(daemon_sql(daemon, "SELECT args FROM audit WHERE tool = 't'"), "{\"q\":1}");
    daemon_stop(daemon);
}

Test(cli_workers, a_dry_run_names_the_rule_its_line_and_what_is_left) {
    Daemon *daemon = DAEMON(.policy = "rules:\n"
                                      "  - {name: large, when: {min_amount: 50}, then: deny}\n"
                                      "limits:\n"
                                      "  - {name: daily, max_amount: 100, currency: USD, window: 24h}\n");
    expect(0, "check", "pay", "--amount=30", "--currency=USD");
    const char *out = expect(1, "check", "pay", "--amount=80", "--currency=USD", "--dry-run").out;
    assert_contains(out, "refused  large, line 2\n");
    const char *limits = expect(0, "check", "pay", "--amount=5", "--currency=USD", "--dry-run").out;
    assert_contains(limits, "daily  4     100 USD in 24h  30    70    fits");
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM audit WHERE tool = 'pay'"), "1");
    expect(0, "check", "pay", "--amount=45", "--currency=USD");
    assert_contains(expect(1, "check", "pay", "--amount=45", "--currency=USD").out, "It may pass in ");
    daemon_stop(daemon);
}

Test(cli_workers, run_exits_as_its_command_does_and_reports_it) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_string(
        expect(0, "run", "a", "--request=r", "--", "sh", "-c", "echo $CALLWARDEN_REQUEST_ID $0", "--help")
            .out,
        "r --help\n");
    expect(7, "run", "b", "--request=r", "--", "sh", "-c", "exit 7");
    expect(127, "run", "c", "--request=r", "--", "no-such-program");
    assert_string(expect(126, "run", "rm", "--request=r", "--", "echo", "ran").out, "");
    assert_string(
        event_types(daemon, "r"),
        "tool.executed tool.completed tool.executed tool.failed tool.executed tool.failed tool.blocked");
    assert_string(daemon_sql(daemon, "SELECT args FROM audit WHERE tool = 'rm'"),
                  "{\"argv\":[\"echo\",\"ran\"]}");
    assert_string(expect(126, "run", "pay", "--wait=50ms", "--", "echo", "ran").out, "");
    assert_string(expect(125, "run", "t", "--", "echo", "\xff").out, "");
    daemon_stop(daemon);
}

Test(cli_workers, run_waits_for_a_person_and_passes_on_a_signal) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    Program run =
        program_start((Launch){.argv = STRINGS((CALLWARDEN), "run", "pay", "--dir", daemon->dir, "--wait=1m",
                                               "--", "sh", "-c", "echo ran; exec sleep 100")});
    eventually(strstr(program_err(&run), "for a person as ap_"));
    assert_string(program_out(&run), "");
    approve(daemon, daemon_sql(daemon, "SELECT id FROM approvals"));
    eventually(*program_out(&run));
    assert_status(program_end(&run, SIGTERM), 128 + SIGTERM);
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM audit WHERE type = 'tool.failed'"), "1");
    daemon_stop(daemon);
}
