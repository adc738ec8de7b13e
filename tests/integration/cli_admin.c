/* The commands of approvers, auditors and operators. */
#include "tests/support/checks.h"

#include <signal.h>

SUITE(cli_admin);

#define POLICY "{require_approval: [mail], rules: [{name: large, when: {min_amount: 100}, then: approval}]}"
#define expect(status, ...) assert_status(daemon_command(daemon, __VA_ARGS__), status)

static int lines_in(const char *text) {
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

Test(cli_admin, an_approver_sees_all_of_a_call_and_none_of_it_reaches_the_terminal_raw) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_string(expect(0, "approvals").out, "No approvals are pending.\n");
    const char *long_text = repeated("x", 30000);
    const char *id = assert_held(
        daemon, "'tool':'mail','agent_id':'\\u001b[2J','args':{'a':'\\u202e%s.','password':'p'}", long_text);
    const char *list = expect(0, "approvals").out, *one = expect(0, "approvals", id).out;
    assert_contains(list, "  \\u001b[2J  ");
    assert_contains(list, "xx…\n");
    assert_contains(one, formatted("\\u202e%s.", long_text));
    assert_contains(one, "some arguments are hidden");
    const char *outputs[] = {list, one, expect(0, "approvals", "--json").out, expect(0, "audit").out};
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        cr_assert(!strchr(outputs[i], '\033') && !strstr(outputs[i], (char[]){'\xe2', '\x80', '\xae', 0}));
    daemon_stop(daemon);
}

Test(cli_admin, the_first_decision_wins) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *first = held_elsewhere(daemon, "'tool':'mail','args':1");
    const char *second = held_elsewhere(daemon, "'tool':'mail','args':2");
    assert_string(expect(0, "approve", first, "--by", "ops", "--note", "").out,
                  formatted("approved: %s\n", first));
    assert_contains(expect(1, "reject", first).err, "ALREADY_DECIDED");
    expect(0, "reject", second, "--note", "not today");
    assert_contains(expect(1, "check", "mail", "--request=r", "--args=2").out, "not today");
    expect(0, "revoke", first);
    assert_contains(expect(1, "approvals", "ap_0").err, "NOT_FOUND");
    assert_like(json_parsed(expect(0, "approvals", "--all", "--json").out),
                "[{'status':'revoked','decided_by':'ops'},{'status':'rejected','note':'not today'}]");
    assert_string(expect(0, "approvals", "--json").out, "[]\n");
    daemon_stop(daemon);
}

Test(cli_admin, lists_go_past_one_page) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    cr_assert_eq(count_answers(daemon, 1100, "'tool':'mail','request_id':'r%d'", "{'decision':'escalate'}"),
                 1100);
    cr_assert_eq(value_count(json_parsed(expect(0, "approvals", "--json").out)), 1100);
    cr_assert_eq(lines_in(expect(0, "audit", "--all", "--tool=mail", "--types=tool.*").out), 1 + 1100);
    const char *last = expect(0, "audit", "--last=1050", "--decision=escalate", "--json").out;
    cr_assert_eq(lines_in(last), 1050);
    assert_like(json_parsed(formatted("%.*s", (int)strcspn(last, "\n"), last)), "{'request_id':'r50'}");
    Outcome recent = expect(0, "audit");
    cr_assert_eq(lines_in(recent.out), 1 + 50);
    assert_contains(recent.err, "last 50");
    cr_assert_eq(lines_in(expect(0, "audit", "--since=1h", "--request=r7", "--json").out), 2);
    assert_string(expect(0, "audit", "--since=2999-01-01").out, "No events match.\n");
    daemon_stop(daemon);
}

Test(cli_admin, a_grant_covers_what_is_pending_in_its_request_and_says_so) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *payment = "'tool':'pay','risk':{'amount':500,'currency':'USD'}";
    const char *id = held_elsewhere(daemon, payment);
    assert_like(json_parsed(expect(0, "grant", "--request=other", "--json").out),
                "{'tiers':['require_approval'],'superseded':[]}");
    assert_contains(expect(0, "grant", "--request=r", "--tiers=none").out, "does not cover: 1");
    const char *out = expect(0, "grant", "--request=r", "--uses=5", "--max-amount=1200.5", "--currency=USD",
                             "--tools=pay", "--ttl=10m")
                          .out;
    assert_contains(out, formatted("require_approval,large.\nIt takes the place of %s.\n", id));
    const char *grant = string_at(assert_allowed(daemon, "%s", payment), "grant_id");
    assert_contains(expect(0, "grants").out, "4          700.5 USD");
    expect(0, "revoke", grant);
    assert_like(json_parsed(expect(0, "grants", "--status=revoked", "--json").out), "[{'id':'%s'}]", grant);
    daemon_stop(daemon);
}

Test(cli_admin, follow_shows_each_event_once_across_a_crash) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_allowed(daemon, "'tool':'first'");
    Program audit = program_start(
        (Launch){.argv = STRINGS((CALLWARDEN), "audit", "--follow", "--request=r", "--dir", daemon->dir)});
    eventually(strstr(program_out(&audit), "first"));
    assert_allowed(daemon, "'tool':'second'");
    eventually(strstr(program_out(&audit), "second"));
    daemon_restart(daemon);
    assert_allowed(daemon, "'tool':'other','request_id':'other'");
    assert_allowed(daemon, "'tool':'third'");
    eventually(strstr(program_out(&audit), "third"));
    cr_assert_eq(lines_in(program_end(&audit, SIGTERM).out), 1 + 3);
    daemon_stop(daemon);
}

Test(cli_admin, a_pause_shows_in_the_status_until_it_is_lifted) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_string(expect(0, "pause", "--tool", "pay*", "--note", "incident").out, "paused: tool pay*\n");
    assert_denied(daemon, "PAUSED", "'tool':'payout'");
    const char *status = expect(0, "status").out;
    assert_contains(status, "0 allowed, 1 denied, 0 escalated");
    assert_contains(status, "incident\n");
    expect(1, "resume", "--all");
    assert_string(expect(0, "resume", "--tool", "pay*").out, "resumed: tool pay*\n");
    assert_like(json_parsed(expect(0, "status", "--json").out), "{'pauses':[]}");
    daemon_stop(daemon);
}

Test(cli_admin, a_bad_reload_names_the_line_and_changes_nothing) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    file_write(daemon->policy_file, "\ndenny: [rm]\n");
    assert_contains(expect(1, "reload").err, "policy.yaml:2:");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    file_write(daemon->policy_file, "deny: [mv]\n");
    assert_contains(expect(0, "reload").out, "reloaded: ");
    assert_allowed(daemon, "'tool':'rm'");
    daemon_stop(daemon);
}

Test(cli_admin, metrics_follow_the_decisions) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_allowed(daemon, "'tool':'t'");
    assert_held(daemon, "'tool':'mail'");
    const char *metrics = expect(0, "status", "--prometheus").out;
    assert_contains(metrics, "\ncallwarden_decisions_total{decision=\"allow\"} 1\n");
    assert_contains(metrics, "\ncallwarden_pending_approvals 1\n");
    assert_contains(metrics, "\ncallwarden_latency_seconds_bucket{le=\"+Inf\"} ");
    cr_assert_null(strstr(metrics, "callwarden_store_bytes 0\n"));
    daemon_stop(daemon);
}
