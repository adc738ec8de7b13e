/* A grant approves a whole request or session. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_grants);

#define POLICY                                                                                               \
    "require_approval: ['pay*', mail]\nrules: [{name: large, when: {min_amount: 1000}, then: approval}]"
#define USD(amount) "'tool':'pay','risk':{'amount':" #amount ",'currency':'USD'}"

static const char *grant(Daemon *daemon, const char *members) {
    return string_at(ask(daemon->admin, "grant", "{%s}", members), "id");
}

static const Value *first_grant(Daemon *daemon) {
    return member(ask(daemon->admin, "grants", "{}"), "grants.0");
}

Test(broker_grants, it_covers_its_request_and_is_on_record) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id =
        grant(daemon, "'request_id':'r','tiers':['require_approval'],'by':'ops','note':'batch run'");
    daemon_restart(daemon);
    assert_like(
        event_row(daemon, assert_like(assert_allowed(daemon, "'tool':'pay'"), "{'grant_id':'%s'}", id)),
        "{'grant_id':'%s'}", id);
    assert_allowed(daemon, "'tool':'mail'");
    assert_held(daemon, "'tool':'pay','request_id':'other','session_id':'r'");
    assert_like(first_grant(daemon),
                "{'id':'%s','status':'active','request_id':'r','session_id':null,'tiers':['require_approval']"
                ",'uses':null,"
                "'uses_left':null,'max_amount':null,'granted_by':'ops','granted_uid':%u,'note':'batch run'}",
                id, geteuid());
    assert_string(event_types(daemon, "r"), "grant.created tool.executed tool.executed");
    daemon_stop(daemon);
}

Test(broker_grants, a_sessions_grant_covers_each_of_its_requests) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'session_id':'s','tiers':['*']");
    assert_allowed(daemon, "'tool':'pay','session_id':'s','request_id':'first'");
    assert_allowed(daemon, "'tool':'pay','session_id':'s','request_id':'second'");
    assert_held(daemon, "'tool':'pay','session_id':'S'");
    assert_held(daemon, "'tool':'pay','request_id':'s'");
    daemon_stop(daemon);
}

Test(broker_grants, one_grant_must_match_all_the_tiers) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'request_id':'r','tiers':['require_approval']");
    grant(daemon, "'request_id':'r','tiers':['large']");
    assert_allowed(daemon, USD(999));
    assert_held(daemon, USD(1000));
    const char *both = grant(daemon, "'request_id':'r','tiers':['large','require_*']");
    assert_like(assert_allowed(daemon, USD(1000)), "{'grant_id':'%s'}", both);
    daemon_stop(daemon);
}

Test(broker_grants, its_tools_and_agents_match_with_case) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'request_id':'r','tiers':['*'],'tools':['pay_*'],'agents':['bill*']");
    assert_allowed(daemon, "'tool':'pay_card','agent_id':'billing'");
    assert_held(daemon, "'tool':'Pay_card','agent_id':'billing'");
    assert_held(daemon, "'tool':'pay_card','agent_id':'Billing'");
    assert_held(daemon, "'tool':'pay_card'");
    assert_held(daemon, "'tool':'mail','agent_id':'billing'");
    daemon_stop(daemon);
}

Test(broker_grants, only_an_allow_that_needed_it_takes_a_use) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'request_id':'r','tiers':['*'],'uses':3");
    assert_like(assert_allowed(daemon, "'tool':'free'"), "{'grant_id':null}");
    assert_allowed(daemon, "'tool':'pay','dry_run':true");
    assert_denied(daemon, "MAX_CALLS_EXCEEDED", "'tool':'pay','options':{'max_calls_per_request':0}");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'pay','options':{'deny':['pay']}");
    assert_denied(daemon, "APPROVAL_NOT_FOUND", "'tool':'pay','approval_id':'ap_unknown'");
    assert_like(first_grant(daemon), "{'uses':3,'uses_left':3}");
    cr_assert_eq(count_answers(daemon, 10, "'tool':'pay'", "{'decision':'allow'}"), 3);
    assert_string(daemon_sql(daemon, "SELECT status, uses, uses_left FROM grants"), "used|3|0");
    daemon_stop(daemon);
}

Test(broker_grants, an_approval_is_spent_before_a_grant) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = approve(daemon, assert_held(daemon, "'tool':'pay'"));
    grant(daemon, "'request_id':'r','tiers':['*'],'uses':1");
    assert_like(decide(daemon, "'tool':'pay'"), "{'approval_id':'%s','grant_id':null}", id);
    assert_like(first_grant(daemon), "{'uses_left':1}");
    daemon_stop(daemon);
}

Test(broker_grants, its_amount_covers_what_fits_in_its_currency) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'request_id':'r','tiers':['*'],'max_amount':100.5,'currency':'USD'");
    assert_held(daemon, "'tool':'pay'");
    assert_held(daemon, "'tool':'pay','risk':{'amount':1}");
    assert_held(daemon, "'tool':'pay','risk':{'amount':1,'currency':'EUR'}");
    assert_allowed(daemon, "'tool':'pay','risk':{'amount':60,'currency':'usd'}");
    assert_string(daemon_sql(daemon, "SELECT max_amount, amount_left, currency FROM grants"),
                  "100.5|40.5|USD");
    assert_held(daemon, USD(40.500001));
    assert_allowed(daemon, USD(40.5));
    assert_like(first_grant(daemon), "{'status':'used','amount_left':0}");
    daemon_stop(daemon);
}

Test(broker_grants, it_lasts_as_long_as_an_approval_unless_it_says_otherwise) {
    Daemon *daemon = DAEMON(.policy = POLICY "\napprovals: {valid_for: 2h}", .simulated = true);
    grant(daemon, "'request_id':'r','tiers':['*']");
    grant(daemon, "'request_id':'long','tiers':['*'],'ttl_ms':10800000");
    daemon_pass_time(daemon, "1h50m");
    assert_allowed(daemon, "'tool':'pay'");
    daemon_pass_time(daemon, "10m");
    assert_held(daemon, "'tool':'pay'");
    assert_allowed(daemon, "'tool':'pay','request_id':'long'");
    assert_like(ask(daemon->admin, "grants", "{'status':'expired'}"),
                "{'grants':[{'request_id':'r','status':'expired'}]}");
    assert_like(ask(daemon->admin, "grants", "{'status':'active'}"), "{'grants':[{'request_id':'long'}]}");
    daemon_stop(daemon);
}

Test(broker_grants, a_revoked_one_covers_nothing) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = grant(daemon, "'request_id':'r','tiers':['*']");
    assert_allowed(daemon, "'tool':'pay'");
    assert_like(ask(daemon->admin, "revoke", "{'id':'%s'}", id), "{'status':'revoked'}");
    assert_held(daemon, "'tool':'pay'");
    assert_error(daemon->admin, "ALREADY_DECIDED", "revoke", "{'id':'%s'}", id);
    assert_error(daemon->admin, "NOT_FOUND", "revoke", "{'id':'gr_unknown'}");
    assert_contains(event_types(daemon, "r"), "grant.revoked");
    daemon_stop(daemon);
}

Test(broker_grants, a_new_one_supersedes_the_oldest_questions_that_it_can_pay_for) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *calls[] = {USD(60), USD(50), "'tool':'mail'", USD(10) ",'request_id':'other'",
                           USD(30), USD(5)};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_held(daemon, "%s", calls[i]);
    grant(daemon, "'request_id':'r','tiers':['*'],'max_amount':100,'currency':'USD','uses':2");
    assert_like(ask(daemon->admin, "approvals", "{'status':'superseded'}"),
                "{'approvals':[{'amount':60},{'amount':30}]}");
    assert_like(ask(daemon->admin, "status", "{}"), "{'pending':4}");
    assert_like(first_grant(daemon), "{'uses_left':2,'amount_left':100}");
    assert_allowed(daemon, USD(30));
    assert_allowed(daemon, USD(60));
    daemon_stop(daemon);
}

Test(broker_grants, a_sessions_grant_supersedes_any_number_of_questions) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    count_answers(daemon, 2500, "'tool':'pay','session_id':'s','request_id':'r%d'", "{}");
    grant(daemon, "'session_id':'s','tiers':['*'],'uses':2400");
    eventually(integer_at(ask(daemon->admin, "status", "{}"), "pending") <= 100);
    assert_string(
        daemon_sql(daemon, "SELECT count(*), min(request_id) FROM approvals WHERE status = 'pending'"),
        "100|r2400");
    daemon_stop(daemon);
}

Test(broker_grants, a_repeated_attempt_returns_the_same_grant) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *params = "'request_id':'r','tiers':['*'],'uses':1,'attempt':'a'";
    const char *id = grant(daemon, params);
    assert_allowed(daemon, "'tool':'pay'");
    daemon_restart(daemon);
    assert_string(grant(daemon, params), id);
    assert_held(daemon, "'tool':'pay'");
    const char *second = grant(daemon, "'request_id':'r','tiers':['*'],'uses':1,'attempt':'b'");
    assert_like(ask(daemon->admin, "grants", "{'limit':1}"), "{'grants':[{'id':'%s'}],'next':'%s'}", id, id);
    assert_like(ask(daemon->admin, "grants", "{'after':'%s'}", id), "{'grants':[{'id':'%s'}],'next':null}",
                second);
    daemon_stop(daemon);
}

Test(broker_grants, a_doubtful_one_is_refused) {
    const char *wrong[][2] = {
        {"'tiers':['*']", "request_id"},
        {"'request_id':'r','session_id':'s','tiers':['*']", "session_id"},
        {"'request_id':'r'", "tiers"},
        {"'request_id':'r','tiers':[]", "tiers"},
        {"'request_id':'r','tiers':['*'],'tools':[]", "tools"},
        {"'request_id':'r','tiers':['*'],'agents':[]", "agents"},
        {"'request_id':'r','tiers':['*'],'max_amount':5", "currency"},
        {"'request_id':'r','tiers':['*'],'currency':'USD'", "max_amount"},
        {"'request_id':'r','tiers':['*'],'max_amount':-5,'currency':'USD'", "max_amount"},
        {"'request_id':'r','tiers':['*'],'uses':0", "uses"},
        {"'request_id':'r','tiers':['*'],'uses':-1", "uses"},
        {"'request_id':'r','tiers':['*'],'ttl_ms':9223372036854775807", "ttl_ms"},
    };
    Daemon *daemon = DAEMON(.policy = POLICY);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_contains(assert_error(daemon->admin, "INVALID_PARAMS", "grant", "{%s}", wrong[i][0]),
                        wrong[i][1]);
    assert_held(daemon, "'tool':'pay'");
    daemon_stop(daemon);
}

Test(broker_grants, it_keeps_each_use_and_amount_for_the_call_that_it_released) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *first = assert_held(daemon, USD(60)), *second = assert_held(daemon, USD(30));
    grant(daemon, "'request_id':'r','tiers':['*'],'uses':3,'max_amount':100,'currency':'USD'");
    daemon_restart(daemon);
    assert_string(daemon_sql(daemon, "SELECT uses_left, uses_free, amount_left, amount_free FROM grants"),
                  "3|1|100|10");
    assert_held(daemon, USD(11));
    assert_allowed(daemon, USD(1));
    assert_held(daemon, USD(2));
    assert_allowed(daemon, USD(30) ",'approval_id':'%s'", second);
    assert_denied(daemon, "APPROVAL_ALREADY_USED", USD(30) ",'approval_id':'%s'", second);
    assert_allowed(daemon, USD(60));
    assert_like(approval_row(daemon, first), "{'status':'superseded','grant_id':'%s'}",
                string_at(first_grant(daemon), "id"));
    assert_like(first_grant(daemon), "{'status':'used','amount_left':9}");
    daemon_stop(daemon);
}

Test(broker_grants, a_call_that_runs_under_it_leaves_the_inbox) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'session_id':'s','tiers':['*'],'uses':1");
    const char *id = assert_held(daemon, USD(5));
    assert_allowed(daemon, USD(5) ",'session_id':'s'");
    assert_error(daemon->admin, "ALREADY_DECIDED", "approve", "{'id':'%s'}", id);
    daemon_stop(daemon);
}

Test(broker_grants, a_use_is_freed_when_its_call_gains_a_tier) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    assert_held(daemon, USD(5000));
    grant(daemon, "'request_id':'r','tiers':['require_approval'],'uses':1");
    daemon_reload(daemon, POLICY);
    assert_held(daemon, USD(5000));
    assert_allowed(daemon, USD(5));
    daemon_stop(daemon);
}

Test(broker_grants, a_repeated_attempt_with_other_terms_is_invalid) {
    const char *others[] = {"'request_id':'q','tiers':['*']",
                            "'session_id':'r','tiers':['*']",
                            "'request_id':'r','tiers':['large']",
                            "'request_id':'r','tiers':['*'],'uses':1",
                            "'request_id':'r','tiers':['*'],'tools':['pay']",
                            "'request_id':'r','tiers':['*'],'ttl_ms':5",
                            "'request_id':'r','tiers':['*'],'max_amount':1,'currency':'USD'"};
    Daemon *daemon = DAEMON(.policy = POLICY);
    grant(daemon, "'request_id':'r','tiers':['*'],'attempt':'a'");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_contains(
            assert_error(daemon->admin, "INVALID_PARAMS", "grant", "{%s,'attempt':'a'}", others[i]),
            "other terms");
    daemon_stop(daemon);
}

Test(broker_grants, it_is_not_made_if_it_would_release_other_calls_than_were_shown) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *first = assert_held(daemon, USD(1)), *second = assert_held(daemon, USD(90));
    const char *terms = "'request_id':'r','tiers':['*'],'uses':1";
    assert_like(ask(daemon->admin, "grant", "{%s,'dry_run':true}", terms),
                "{'id':null,'releases':['%s'],'left_waiting':1}", first);
    ask(daemon->admin, "reject", "{'id':'%s'}", first);
    assert_error(daemon->admin, "ALREADY_DECIDED", "grant", "{%s,'releases':['%s']}", terms, first);
    assert_error(daemon->admin, "ALREADY_DECIDED", "grant", "{%s,'releases':[]}", terms);
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM grants"), "0");
    ask(daemon->admin, "grant", "{%s,'releases':['%s']}", terms, second);
    assert_allowed(daemon, USD(90));
    daemon_stop(daemon);
}

Test(broker_grants, rows_name_who_revoked) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *approval = approve(daemon, assert_held(daemon, USD(1)));
    const char *id = grant(daemon, "'request_id':'r','tiers':['*'],'by':'ann'");
    ask(daemon->admin, "revoke", "{'id':'%s','by':'bo'}", id);
    ask(daemon->admin, "revoke", "{'id':'%s','by':'cy'}", approval);
    assert_like(ask(daemon->admin, "grants", "{'id':'%s'}", id),
                "{'grants':[{'granted_by':'ann','revoked_by':'bo'}]}");
    assert_string(daemon_sql(daemon, "SELECT revoked_by FROM approvals"), "cy");
    daemon_stop(daemon);
}

Test(broker_grants, a_session_has_at_most_250_active_and_past_ones_hide_none) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    for (int i = 0; i < 250; i++)
        grant(daemon, "'session_id':'s','tiers':['*']");
    assert_contains(assert_error(daemon->admin, "TOO_LARGE", "grant", "{'session_id':'s','tiers':['*']}"),
                    "250");
    daemon_pass_time(daemon, "2h");
    const char *id = grant(daemon, "'session_id':'s','tiers':['*']");
    assert_like(ask(daemon->admin, "grants", "{'status':'active','limit':1}"),
                "{'grants':[{'id':'%s'}],'next':null}", id);
    daemon_stop(daemon);
}

Test(broker_grants, no_call_slips_in_while_it_is_still_releasing_others) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *waiting = "'tool':'pay','session_id':'s','request_id':'r%d'";
    count_answers(daemon, 600, waiting, "{}");
    ask(daemon->admin, "grant", "{'session_id':'s','tiers':['*'],'uses':600}");
    assert_held(daemon, "'tool':'pay','session_id':'s'");
    eventually(integer_at(ask(daemon->admin, "status", "{}"), "pending") == 1);
    cr_assert_eq(count_answers(daemon, 600, waiting, "{'decision':'allow'}"), 600);
    daemon_stop(daemon);
}
