/* What --retain removes, and what it must not. */
#include "tests/support/checks.h"

SUITE(broker_retain);

#define RETAINING(text) DAEMON(.policy = (text), .flags = STRINGS("--retain", "30d"), .simulated = true)

static long events_of(const Daemon *daemon, const char *request_pattern) {
    return daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE request_id LIKE '%s'",
                              request_pattern);
}

/* Lets the time pass, and waits until all that was idle for 30 days is gone. */
static void age(Daemon *daemon, const char *duration) {
    daemon_pass_time(daemon, duration);
    eventually(events_of(daemon, "old%") == 0 &&
               daemon_sql_integer(daemon, "SELECT count(*) FROM call_counts WHERE request_id LIKE 'old%%'") ==
                   0);
}

Test(broker_retain, without_it_history_is_kept_for_ever) {
    Daemon *daemon = DAEMON(.simulated = true);
    assert_allowed(daemon, "'tool':'t'");
    daemon_pass_time(daemon, "3650d");
    daemon_restart(daemon);
    assert_like(decide(daemon, "'tool':'t'"), "{'count':2}");
    cr_assert_eq(events_of(daemon, "r"), 2);
    daemon_stop(daemon);
}

Test(broker_retain, old_events_go_and_the_chain_still_verifies) {
    Daemon *daemon = RETAINING("deny: [rm]");
    count_answers(daemon, 3000, "'tool':'t','request_id':'old%d'", "{}");
    daemon_pass_time(daemon, "29d");
    const char *hash = string_at(event_row(daemon, assert_allowed(daemon, "'tool':'t'")), "hash");
    cr_assert_eq(events_of(daemon, "old%"), 3000);
    age(daemon, "2d");
    cr_assert_eq(events_of(daemon, "r"), 1);
    cr_assert_gt(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'audit.pruned'"), 0);
    assert_status(daemon_command(daemon, "verify", "--head", hash), 0);
    assert_error(daemon->admin, "NOT_FOUND", "watch", "{'after':5}");
    assert_error(daemon->agent, "NOT_FOUND", "finish", "{'event_id':5,'ok':true}");
    assert_like(decide(daemon, "'tool':'t','request_id':'old7'"), "{'count':1}");
    daemon_stop(daemon);
}

Test(broker_retain, a_store_pruned_of_everything_goes_on_from_its_last_id_and_remembers_its_policy) {
    Daemon *daemon = RETAINING("deny: [rm]");
    long last = integer_at(assert_allowed(daemon, "'tool':'t','request_id':'old'"), "event_id");
    age(daemon, "31d");
    daemon_restart(daemon);
    cr_assert_gt(integer_at(assert_allowed(daemon, "'tool':'t','request_id':'old'"), "event_id"), last);
    age(daemon, "31d");
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
    assert_status(RUN("rm", daemon->policy_file), 0);
    assert_contains(daemon_refusal(daemon), "--no-policy");
}

#define LABELS                                                                                               \
    "tools: {fetch: {leaves: [web]}}\nrules: [{name: tainted, when: {tools: [mail], labels: [web]}, then: "  \
    "deny}]\n"

Test(broker_retain, a_request_or_session_in_use_keeps_its_counts_labels_and_rejections) {
    Daemon *daemon = RETAINING(LABELS "require_approval: [pay]");
    assert_allowed(daemon, "'tool':'fetch'");
    ask(daemon->admin, "reject", "{'id':'%s'}", assert_held(daemon, "'tool':'pay'"));
    assert_allowed(daemon, "'tool':'fetch','request_id':'old','session_id':'s'");
    daemon_pass_time(daemon, "20d");
    assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':''");
    assert_allowed(daemon, "'tool':'other','request_id':'new','session_id':'s'");
    age(daemon, "20d");
    daemon_restart(daemon);
    assert_string(daemon_sql(daemon, "SELECT tool, calls FROM call_counts WHERE request_id = 'r'"),
                  "fetch|1");
    assert_like(decide(daemon, "'tool':'fetch'"), "{'count':2}");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail'");
    assert_denied(daemon, "APPROVAL_REJECTED", "'tool':'pay'");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','request_id':'newer','session_id':'s'");
    daemon_stop(daemon);
}

Test(broker_retain, an_idle_one_loses_them) {
    Daemon *daemon = RETAINING(LABELS "require_approval: [pay]");
    assert_allowed(daemon, "'tool':'fetch','request_id':'old','session_id':'s'");
    approve(daemon, assert_held(daemon, "'tool':'pay','request_id':'old'"));
    assert_allowed(daemon, "'tool':'pay','request_id':'old'");
    age(daemon, "31d");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals") == 0);
    eventually(
        !member(decide(daemon, "'tool':'mail','request_id':'old','session_id':'s','dry_run':true"), "code"));
    daemon_stop(daemon);
}

Test(broker_retain, no_live_counter_is_lowered_and_no_pause_lifted) {
    Daemon *daemon = RETAINING("limits: [{name: ever, when: {tools: [a]}, per: [user], max_calls: 1},\n"
                               "         {name: yearly, when: {tools: [b]}, max_calls: 1, window: 365d}]");
    assert_allowed(daemon, "'tool':'a','request_id':'old','user_id':'u'");
    assert_allowed(daemon, "'tool':'b','request_id':'old'");
    ask(daemon->admin, "pause", "{'tool':'c'}");
    age(daemon, "100d");
    daemon_restart(daemon);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'a','user_id':'u'");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'b'");
    assert_denied(daemon, "PAUSED", "'tool':'c'");
    daemon_stop(daemon);
}

Test(broker_retain, an_open_question_and_an_active_grant_outlive_their_events) {
    Daemon *daemon = RETAINING("{require_approval: [pay], approvals: {pending_for: 90d}}");
    const char *id = assert_held(daemon, "'tool':'pay','request_id':'asked'");
    ask(daemon->admin, "grant", "{'request_id':'granted','tiers':['*'],'ttl_ms':7776000000}");
    assert_allowed(daemon, "'tool':'t','request_id':'old'");
    age(daemon, "40d");
    approve(daemon, id);
    assert_allowed(daemon, "'tool':'pay','request_id':'asked'");
    assert_allowed(daemon, "'tool':'pay','request_id':'granted'");
    daemon_stop(daemon);
}

Test(broker_retain, a_request_with_a_live_approval_keeps_its_labels_and_counts_until_that_ends) {
    Daemon *daemon = RETAINING(LABELS "require_approval: [pay]\napprovals: {pending_for: 90d}");
    assert_allowed(daemon, "'tool':'fetch','session_id':'s'");
    const char *id = assert_held(daemon, "'tool':'pay','session_id':'s'");
    assert_allowed(daemon, "'tool':'t','request_id':'old'");
    age(daemon, "40d");
    cr_assert_eq(events_of(daemon, "r"), 0);
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','dry_run':true");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','request_id':'q','session_id':'s','dry_run':true");
    assert_like(decide(daemon, "'tool':'fetch','dry_run':true"), "{'count':2}");

    ask(daemon->admin, "reject", "{'id':'%s'}", id);
    daemon_pass_time(daemon, "31d");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals") == 0);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM votes"), 0);
    assert_allowed(daemon, "'tool':'mail','session_id':'s'");
    assert_like(decide(daemon, "'tool':'fetch'"), "{'count':1}");
    daemon_stop(daemon);
}

Test(broker_retain, any_number_of_approvals_and_ended_grants_go) {
    Daemon *daemon = RETAINING("require_approval: [pay]");
    for (int round = 0; round < 6; round++) {
        count_answers(daemon, 100, "'tool':'pay','request_id':'old','args':%d", "{}");
        ask(daemon->admin, "grant", "{'request_id':'old','tiers':['*'],'ttl_ms':60000}");
        daemon_pass_time(daemon, "2m");
    }
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'grant.expired'") == 6);
    age(daemon, "31d");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals") == 0);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM grants"), 0);
    daemon_stop(daemon);
}

Test(broker_retain, a_resend_whose_first_copy_was_pruned_is_not_charged_again) {
    Daemon *daemon = RETAINING("limits: [{name: yearly, when: {tools: [t]}, max_calls: 100, window: 365d}]");
    count_answers(daemon, 20, "'tool':'t','attempt':'a','request_id':'old%d'", "{}");
    assert_allowed(daemon, "'tool':'t','attempt':'a'");
    daemon_pass_time(daemon, "20d");
    assert_allowed(daemon, "'tool':'u'");
    age(daemon, "20d");
    for (int round = 0; round < 2; round++) {
        assert_error(daemon->agent, "NOT_FOUND", "check",
                     "{'tool':'t','request_id':'r','attempt':'a','resend':true}");
        assert_error(daemon->agent, "NOT_FOUND", "check",
                     "{'tool':'t','request_id':'old7','attempt':'a','resend':true}");
        daemon_pass_time(daemon, "100d");
    }
    assert_string(daemon_sql(daemon, "SELECT used FROM limit_usage"), "21");
    assert_allowed(daemon, "'tool':'t','attempt':'b','resend':true");
    daemon_pass_time(daemon, "400d");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM attempt_blocks WHERE request_id <> 'r'") ==
               0);
    daemon_stop(daemon);
}
