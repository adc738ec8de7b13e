/* A prepared check opens an approval, and never spends or charges. */
#include "tests/support/checks.h"

SUITE(broker_prepare);

#define POLICY "require_approval: [pay]"
#define PAY "'tool':'pay','args':{'to':'acme'}"
#define PREPARE PAY ",'prepare':true"

Test(broker_prepare, an_allow_changes_nothing) {
    Daemon *daemon = DAEMON(.policy = "tools: {pay: {leaves: [paid]}}\n"
                                      "rules: [{name: after, when: {labels: [paid]}, then: deny}]\n"
                                      "limits: [{name: once, max_calls: 1}]");
    for (int i = 0; i < 3; i++)
        assert_like(assert_allowed(daemon, PREPARE), "{'event_id':null}");
    assert_string(event_types(daemon, "r"), "");
    assert_like(assert_allowed(daemon, PAY), "{'count':1}");
    assert_like(event_row(daemon, assert_denied(daemon, "RULE_DENIED", PREPARE)), "{'type':'tool.blocked'}");
    daemon_stop(daemon);
}

Test(broker_prepare, a_framework_may_ask_any_number_of_times) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, PREPARE ",'attempt':'a'");
    assert_string(assert_held(daemon, PREPARE), id);
    assert_string(assert_held(daemon, PREPARE ",'request_id':'other','approval_id':'%s'", id), id);
    approve(daemon, id);
    for (int i = 0; i < 2; i++)
        assert_like(assert_allowed(daemon, PREPARE), "{'approval_id':'%s','event_id':null}", id);
    assert_approval(daemon, id, "approved");
    assert_like(assert_allowed(daemon, PAY ",'attempt':'a','resend':true"), "{'count':1,'repeated':null}");
    assert_denied(daemon, "APPROVAL_ALREADY_USED", PREPARE ",'approval_id':'%s'", id);
    daemon_stop(daemon);
}

Test(broker_prepare, a_resume_after_expiry_pauses_again) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *first = approve(daemon, assert_held(daemon, PREPARE));
    daemon_pass_time(daemon, "2h");
    const char *second = assert_held(daemon, PREPARE ",'approval_id':'%s'", first);
    cr_assert_str_neq(second, first);
    assert_string(assert_held(daemon, PREPARE ",'approval_id':'%s'", first), second);
    ask(daemon->admin, "reject", "{'id':'%s'}", second);
    assert_denied(daemon, "APPROVAL_REJECTED", PREPARE ",'approval_id':'%s'", first);
    daemon_stop(daemon);
}

Test(broker_prepare, it_takes_no_use_of_a_grant) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*'],'uses':1}");
    assert_allowed(daemon, PREPARE);
    assert_string(daemon_sql(daemon, "SELECT uses_left FROM grants"), "1");
    daemon_stop(daemon);
}

Test(broker_prepare, a_resume_that_is_delivered_twice_runs_once_and_asks_nobody) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    approve(daemon, assert_held(daemon, PREPARE ",'call_id':'c1'"));
    assert_allowed(daemon, PAY ",'call_id':'c1'");
    assert_held(daemon, PREPARE ",'call_id':'c2'");
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*']}");
    assert_allowed(daemon, PAY ",'call_id':'c2'");
    daemon_restart(daemon);
    for (int call = 1; call <= 2; call++) {
        assert_denied(daemon, "APPROVAL_ALREADY_USED", PREPARE ",'call_id':'c%d'", call);
        assert_denied(daemon, "APPROVAL_ALREADY_USED", PAY ",'call_id':'c%d'", call);
    }
    assert_string(daemon_sql(daemon, "SELECT calls FROM call_counts"), "2");
    daemon_stop(daemon);
}

Test(broker_prepare, a_call_id_binds_nothing_where_no_run_was_paused) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    approve(daemon, assert_held(daemon, PAY ",'call_id':'call_0'"));
    assert_allowed(daemon, PAY ",'call_id':'call_0'");
    assert_held(daemon, PAY ",'call_id':'call_0'");
    daemon_stop(daemon);
}
