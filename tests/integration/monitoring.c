/* The audit socket, the metrics, and `audit --after`. */
#include "tests/support/checks.h"

#include <signal.h>

#define POLICY                                                                                               \
    "deny: [rm]\n"                                                                                           \
    "rules:\n"                                                                                               \
    "  - {name: wire, when: {tools: [pay]}, then: approval}\n"                                               \
    "  - {name: no-mail, when: {tools: [mail]}, then: deny}\n"                                               \
    "  - {name: trial, when: {tools: [mail, search]}, then: deny, shadow: true}\n"                           \
    "limits: [{name: searches, when: {tools: [search]}, max_calls: 2, per: [user]}]\n"

SUITE(monitoring);

static const char *audit_socket(const Daemon *daemon) {
    return formatted("%s/audit.sock", daemon->dir);
}

static const char *metrics(const Daemon *daemon) {
    return assert_status(
               daemon_command(daemon, "status", "--prometheus", "--admin-socket", audit_socket(daemon)), 0)
        .out;
}

static void check(Daemon *daemon, const char *tool, const char *user) {
    ask(daemon->agent, "check", "{'tool':'%s','request_id':'r','user_id':'%s'}", tool, user);
}

Test(monitoring, the_audit_socket_offers_only_what_reads) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, "'tool':'pay'");
    Wire *auditor = wire_open(audit_socket(daemon));
    assert_like(ask(auditor, "hello", "{}"),
                "{'role':'auditor','methods':['hello','approvals','grants','events',"
                "'watch','tally','limits','agents','status']}");
    assert_like(ask(auditor, "approvals", "{}"), "{'approvals':[{'tool':'pay'}]}");
    assert_error(auditor, "FORBIDDEN", "approve", "{'id':'%s'}", id);
    assert_error(auditor, "FORBIDDEN", "check", "{'tool':'t','request_id':'r'}");
    static const char *const OTHERS[] = {
        "finish", "record",       "observe",     "origins",   "wait",         "reject", "grant",  "revoke",
        "erase",  "adjust_limit", "reset_limit", "add_agent", "revoke_agent", "pause",  "resume", "reload"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        assert_error(auditor, "FORBIDDEN", OTHERS[i], "{'request_id':'r'}");
    assert_string(daemon_sql(daemon, "SELECT status FROM approvals"), "pending");
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM audit WHERE type = 'broker.forbidden'"), "12");
    daemon_stop(daemon);
}

Test(monitoring, series_by_rule_and_code_start_at_zero_and_outlast_a_reload) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_contains(metrics(daemon),
                    "\ncallwarden_rule_decisions_total{rule=\"wire\",decision=\"escalate\"} 0\n");
    static const char *const TOOLS[] = {"pay", "mail", "mail", "rm", "search", "search", "search"};
    for (size_t i = 0; i < COUNT_OF(TOOLS); i++)
        check(daemon, TOOLS[i], "ann");
    ask(daemon->agent, "check", "{'tool':'mail','request_id':'r','dry_run':true}");
    daemon_reload(daemon, POLICY "allow: ['*']\n");
    const char *page = metrics(daemon);
    assert_contains(page, "\ncallwarden_rule_decisions_total{rule=\"wire\",decision=\"escalate\"} 1\n");
    assert_contains(page, "\ncallwarden_rule_decisions_total{rule=\"no-mail\",decision=\"deny\"} 2\n");
    assert_contains(page, "\ncallwarden_rule_decisions_total{rule=\"searches\",decision=\"deny\"} 1\n");
    assert_contains(page, "\ncallwarden_rule_shadow_total{rule=\"trial\"} 5\n");
    assert_contains(page, "\ncallwarden_refusals_total{code=\"TOOL_DENIED\"} 1\n");
    assert_contains(page, "\ncallwarden_refusals_total{code=\"RULE_DENIED\"} 2\n");
    daemon_stop(daemon);
}

Test(monitoring, a_budget_has_the_same_series_however_many_counters_it_has) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_contains(metrics(daemon), "\ncallwarden_limit_max{limit=\"searches\"} 2\n");
    for (int i = 0; i < 30; i++)
        check(daemon, "search", formatted("customer-%d", i));
    assert_contains(metrics(daemon), "\ncallwarden_limit_used_ratio{limit=\"searches\"} 0.5\n");
    check(daemon, "search", "customer-17");
    const char *page = metrics(daemon);
    assert_contains(page, "\ncallwarden_limit_used{limit=\"searches\"} 2\n");
    assert_contains(page, "\ncallwarden_limit_used_ratio{limit=\"searches\"} 1\n");
    assert_contains(page, "\ncallwarden_limit_counters{limit=\"searches\"} 30\n");
    assert_contains(page, "\ncallwarden_limit_exhausted_counters{limit=\"searches\"} 1\n");
    cr_assert_null(strstr(page, "customer"));
    daemon_stop(daemon);
}

static int64_t minutes_waited(Daemon *daemon) {
    return value_integer(value_get(ask(daemon->admin, "status", "{}"), "oldest_pending_ms")) / 60000;
}

Test(monitoring, the_age_is_that_of_the_oldest_call_that_still_waits) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    assert_contains(metrics(daemon), "\ncallwarden_oldest_pending_approval_age_seconds 0\n");
    const char *first = assert_held(daemon, "'tool':'pay','args':1");
    daemon_pass_time(daemon, "3m");
    assert_held(daemon, "'tool':'pay','args':2");
    daemon_pass_time(daemon, "2m");
    cr_assert_eq(minutes_waited(daemon), 5);
    ask(daemon->admin, "reject", "{'id':'%s'}", first);
    cr_assert_eq(minutes_waited(daemon), 2);
    assert_contains(metrics(daemon), "\ncallwarden_oldest_pending_approval_age_seconds 1");
    daemon_stop(daemon);
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

Test(monitoring, audit_after_shows_all_that_follows_and_refuses_a_place_that_is_not_there) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    for (int i = 0; i < 60; i++)
        check(daemon, "t", "ann");
    long head = daemon_sql_integer(daemon, "SELECT max(id) FROM audit");
    const char *rest = daemon_command(daemon, "audit", "--json", "--after", formatted("%ld", head - 55)).out;
    cr_assert_eq(count_lines(rest), 55);
    assert_contains(rest, formatted("{\"id\":%ld,", head - 54));
    const char *near = formatted("%ld", head - 3);
    cr_assert_eq(count_lines(daemon_command(daemon, "audit", "--json", "--after", near, "--last", "9").out),
                 3);
    cr_assert_eq(count_lines(daemon_command(daemon, "audit", "--json", "--after", near, "--last", "2").out),
                 2);
    assert_contains(assert_status(daemon_command(daemon, "audit", "--after", "999"), 1).err, "no event 999");
    daemon_stop(daemon);
}

Test(monitoring, an_auditor_follows_from_a_place_across_a_restart) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    check(daemon, "seen", "ann");
    const char *place = daemon_sql(daemon, "SELECT max(id) FROM audit");
    check(daemon, "missed", "ann");
    const char *command = CALLWARDEN;
    Program follower = program_start((Launch){.argv = STRINGS(command, "audit", "--follow", "--after", place,
                                                              "--admin-socket", audit_socket(daemon))});
    eventually(strstr(program_out(&follower), "missed"));
    daemon_restart(daemon);
    check(daemon, "later", "ann");
    eventually(strstr(program_out(&follower), "later"));
    cr_assert_null(strstr(program_end(&follower, SIGTERM).out, "seen"));
    daemon_stop(daemon);
}
