/* An approval is for one call, once. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_approvals);

#define POLICY "require_approval: [pay]"
#define WITH_LARGE POLICY "\nrules: [{name: large, when: {min_amount: 1000}, then: approval}]"
#define PAY "'tool':'pay','args':{'to':'acme'},'risk':{'amount':5000,'currency':'USD'}"
#define WITH_ID PAY ",'approval_id':'%s'"

Test(broker_approvals, from_the_question_to_the_use) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const Value *held =
        assert_like(decide(daemon, PAY ",'agent_id':'a','user_id':'u','session_id':'s'"),
                    "{'decision':'escalate','code':'APPROVAL_REQUIRED','reason':'Tool requires approval',"
                    "'requirement':'approval','tier':'require_approval'}");
    const char *id = string_at(held, "approval_id");
    cr_assert(strlen(id) == 35 && strspn(id + 3, "0123456789abcdef") == 32 && !strncmp(id, "ap_", 3));
    assert_like(approval_row(daemon, id), "{'status':'pending','verdict':null,'request_id':'r','session_id':'"
                                          "s','user_id':'u','agent_id':'a','tool':'pay',"
                                          "'action':'execute','resource':'tool:pay','amount':5000,'currency':"
                                          "'USD','tiers':['require_approval'],"
                                          "'masked':false,'decided_at':null,'decided_uid':null}");

    ask(daemon->admin, "approve", "{'id':'%s','by':'finance','note':'fine'}", id);
    daemon_restart(daemon);
    assert_like(assert_allowed(daemon, WITH_ID ",'agent_id':'a','user_id':'u'", id),
                "{'approval_id':'%s','count':1}", id);
    assert_string(daemon_sql(daemon, "SELECT status, verdict, decided_by, decided_uid, note FROM approvals "
                                     "WHERE decided_at >= opened_at"),
                  formatted("used|approved|finance|%u|fine", geteuid()));
    assert_string(daemon_sql(daemon, "SELECT actor FROM audit WHERE type = 'approval.approved'"), "finance");
    assert_string(event_types(daemon, "r"),
                  "approval.opened tool.blocked approval.approved approval.used tool.executed");
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE approval_id = '%s'", id), 5);
    daemon_stop(daemon);
}

Test(broker_approvals, tiers_are_rules_then_limits_then_the_list) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]\n"
                                      "limits: [{name: over, max_amount: 10, then: approval}, {name: within, "
                                      "max_calls: 9, then: approval}]\n"
                                      "rules: [{name: zebra, then: approval}, {name: other, when: {tools: "
                                      "[x]}, then: approval}, {name: apple, then: approval}]");
    const Value *held =
        assert_like(decide(daemon, PAY ",'options':{'require_approval':true}"), "{'tier':'zebra'}");
    const char *tiers = "{'tiers':['zebra','apple','over','require_approval']}";
    assert_like(approval_row(daemon, string_at(held, "approval_id")), "%s", tiers);
    assert_like(json_at(event_row(daemon, held), "details"), "%s", tiers);
    daemon_stop(daemon);
}

Test(broker_approvals, a_worker_can_vouch_only_for_its_own_requirement) {
    Daemon *daemon = DAEMON(.policy = WITH_LARGE);
    assert_allowed(daemon, "'tool':'mail','options':{'require_approval':['other']}");
    assert_held(daemon, "'tool':'mail','options':{'require_approval':true}");
    const Value *answer =
        assert_allowed(daemon, "'tool':'mail','options':{'require_approval':['m*'],'approved':true}");
    assert_like(json_at(event_row(daemon, answer), "details"), "{'options':{'approved':true}}");
    assert_held(daemon, "'tool':'pay','options':{'require_approval':false,'approved':true}");
    assert_held(daemon, "'tool':'mail','risk':{'amount':1000},'options':{'approved':true}");
    daemon_stop(daemon);
}

Test(broker_approvals, it_is_bound_to_the_whole_call_whatever_its_status) {
    const char *others[] = {
        PAY ",'agent_id':'a'",
        PAY ",'user_id':'u'",
        PAY ",'action':'refund'",
        PAY ",'resource':'account:2'",
        "'tool':'Pay','args':{'to':'acme'},'risk':{'amount':5000,'currency':'USD'},'resource':'tool:pay'",
        "'tool':'pay','args':{'to':'Acme'},'risk':{'amount':5000,'currency':'USD'}",
        "'tool':'pay','args':{'to':'acme','cc':null},'risk':{'amount':5000,'currency':'USD'}",
        "'tool':'pay','risk':{'amount':5000,'currency':'USD'}",
        "'tool':'pay','args':{'to':'acme'},'risk':{'amount':4999.999999,'currency':'USD'}",
        "'tool':'pay','args':{'to':'acme'},'risk':{'amount':5000,'currency':'EUR'}",
        "'tool':'pay','args':{'to':'acme'},'risk':{'amount':5000,'currency':'USD','irreversible':true}",
        "'tool':'pay','args':{'to':'acme'},'risk':{'amount':5000,'currency':'USD','data_class':'pii'}",
    };
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = approve(daemon, assert_held(daemon, PAY));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_denied(daemon, "APPROVAL_MISMATCH", "%s,'approval_id':'%s'", others[i], id);
        cr_assert_str_neq(assert_held(daemon, "%s", others[i]), id);
    }
    assert_allowed(daemon, WITH_ID, id);
    assert_denied(daemon, "APPROVAL_MISMATCH", "%s,'approval_id':'%s'", others[0], id);
    daemon_stop(daemon);
}

Test(broker_approvals, the_same_call_may_be_written_differently) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = approve(
        daemon,
        assert_held(daemon, "'tool':'pay','args':{'a':5,'b':9007199254740993},'risk':{'amount':12.5}"));
    assert_denied(
        daemon, "APPROVAL_MISMATCH",
        "'tool':'pay','args':{'a':5,'b':9007199254740992},'risk':{'amount':12.5},'approval_id':'%s'", id);
    assert_allowed(
        daemon,
        "'tool':'pay','args':{'b':9007199254740993,'a':5.0},'risk':{'amount':'12.50'},'action':'execute',"
        "'resource':'tool:pay','call_id':'new','session_id':'new','request_id':'new','approval_id':'%s'",
        id);
    daemon_stop(daemon);
}

Test(broker_approvals, it_binds_the_effective_risk_and_the_values_under_the_mask) {
    Daemon *daemon = DAEMON(.policy = POLICY "\ntools: {pay: {amount_arg: sum}}");
    const char *id = approve(
        daemon, assert_held(daemon, "'tool':'pay','args':{'sum':5,'api_key':'a'},'risk':{'amount':1}"));
    const Value *row = assert_like(approval_row(daemon, id), "{'masked':true,'amount':5}");
    assert_like(json_at(row, "args"), "{'sum':5,'api_key':'[redacted]'}");
    assert_denied(daemon, "APPROVAL_MISMATCH",
                  "'tool':'pay','args':{'sum':5,'api_key':'b'},'approval_id':'%s'", id);
    assert_allowed(daemon,
                   "'tool':'pay','args':{'sum':5,'api_key':'a'},'risk':{'amount':2},'approval_id':'%s'", id);
    daemon_stop(daemon);
}

Test(broker_approvals, an_id_that_cannot_be_spent_says_why) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_denied(daemon, "APPROVAL_NOT_FOUND", WITH_ID, "ap_unknown");
    const char *id = assert_held(daemon, PAY);
    assert_denied(daemon, "APPROVAL_PENDING", WITH_ID, id);
    assert_allowed(daemon, WITH_ID, approve(daemon, id));
    assert_denied(daemon, "APPROVAL_ALREADY_USED", WITH_ID, id);
    daemon_restart(daemon);
    assert_denied(daemon, "APPROVAL_ALREADY_USED", WITH_ID ",'request_id':'other'", id);
    const char *next = assert_held(daemon, PAY);
    cr_assert_str_neq(next, id);
    ask(daemon->admin, "reject", "{'id':'%s'}", next);
    assert_denied(daemon, "APPROVAL_REJECTED", WITH_ID ",'request_id':'other'", next);
    daemon_stop(daemon);
}

Test(broker_approvals, of_many_racing_calls_one_spends_it) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = approve(daemon, assert_held(daemon, PAY));
    cr_assert_eq(
        count_answers(daemon, 50, formatted(WITH_ID ",'request_id':'r%%d'", id), "{'decision':'allow'}"), 1);
    approve(daemon, assert_held(daemon, PAY));
    cr_assert_eq(count_answers(daemon, 50, PAY, "{'decision':'allow'}"), 1);
    assert_string(daemon_sql(daemon, "SELECT status FROM approvals ORDER BY status"), "pending\nused\nused");
    daemon_stop(daemon);
}

Test(broker_approvals, it_stays_unspent_when_the_call_needs_none_or_is_refused) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = approve(daemon, assert_held(daemon, PAY));
    assert_denied(daemon, "MAX_CALLS_EXCEEDED", WITH_ID ",'options':{'max_calls_per_request':0}", id);
    assert_denied(daemon, "TOOL_DENIED", WITH_ID ",'options':{'deny':['pay']}", id);
    daemon_reload(daemon, "deny: [rm]");
    assert_like(assert_allowed(daemon, WITH_ID, id), "{'approval_id':null}");
    assert_allowed(daemon, WITH_ID, "ap_unknown");
    assert_approval(daemon, id, "approved");
    daemon_stop(daemon);
}

Test(broker_approvals, a_retry_shares_the_question_and_finds_the_answer_in_its_own_request) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, PAY);
    assert_string(assert_held(daemon, PAY), id);
    approve(daemon, id);
    cr_assert_str_neq(assert_held(daemon, PAY ",'request_id':'other'"), id);
    assert_like(assert_allowed(daemon, PAY), "{'approval_id':'%s'}", id);
    daemon_stop(daemon);
}

Test(broker_approvals, after_a_rejection_the_model_reads_the_note_and_nobody_is_asked_again) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *id = assert_held(daemon, PAY);
    assert_like(ask(daemon->admin, "reject", "{'id':'%s','note':'Use the 100%%s card'}", id),
                "{'status':'rejected'}");
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*']}");
    assert_contains(string_at(assert_denied(daemon, "APPROVAL_REJECTED", PAY), "message"),
                    "Use the 100%s card");
    daemon_pass_time(daemon, "30d");
    assert_denied(daemon, "APPROVAL_REJECTED", PAY);
    assert_string(daemon_sql(daemon, "SELECT status, verdict FROM approvals"), "rejected|rejected");
    daemon_stop(daemon);
}

Test(broker_approvals, the_first_decision_wins) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, PAY);
    ask(daemon->admin, "approve", "{'id':'%s','by':'first'}", id);
    assert_error(daemon->admin, "ALREADY_DECIDED", "reject", "{'id':'%s','by':'second'}", id);
    assert_error(daemon->admin, "ALREADY_DECIDED", "approve", "{'id':'%s','by':'second'}", id);
    assert_like(approval_row(daemon, id), "{'status':'approved','decided_by':'first'}");
    assert_error(daemon->admin, "NOT_FOUND", "approve", "{'id':'ap_unknown'}");
    assert_error(daemon->admin, "NOT_FOUND", "approvals", "{'id':'ap_unknown'}");
    daemon_stop(daemon);
}

Test(broker_approvals, only_an_approved_and_unspent_one_can_be_revoked) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, PAY);
    ask_error(daemon->admin, "revoke", "{'id':'%s'}", id);
    assert_like(ask(daemon->admin, "revoke", "{'id':'%s'}", approve(daemon, id)), "{'status':'revoked'}");
    assert_like(approval_row(daemon, id), "{'status':'revoked','verdict':'approved'}");
    assert_contains(event_types(daemon, "r"), "approval.revoked");
    assert_denied(daemon, "APPROVAL_REJECTED", WITH_ID, id);
    assert_denied(daemon, "APPROVAL_REJECTED", PAY);

    const char *spent = approve(daemon, assert_held(daemon, "'tool':'pay'"));
    assert_allowed(daemon, "'tool':'pay'");
    assert_error(daemon->admin, "ALREADY_DECIDED", "revoke", "{'id':'%s'}", spent);
    daemon_stop(daemon);
}

Test(broker_approvals, there_is_a_day_to_decide_and_then_an_hour_to_spend) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *late = assert_held(daemon, PAY),
               *unspent = assert_held(daemon, PAY ",'request_id':'unspent'");
    daemon_pass_time(daemon, "23h50m");
    approve(daemon, unspent);
    daemon_pass_time(daemon, "50m");
    assert_error(daemon->admin, "ALREADY_DECIDED", "approve", "{'id':'%s'}", late);
    assert_denied(daemon, "APPROVAL_EXPIRED", WITH_ID, late);
    assert_allowed(daemon, WITH_ID ",'dry_run':true", unspent);
    daemon_pass_time(daemon, "10m");
    assert_denied(daemon, "APPROVAL_EXPIRED", WITH_ID, unspent);
    assert_like(approval_row(daemon, unspent), "{'status':'expired','verdict':'approved'}");
    cr_assert_str_neq(assert_held(daemon, PAY), late);
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'approval.expired'") == 2);
    daemon_stop(daemon);
}

Test(broker_approvals, many_expire_while_the_broker_is_down_and_none_can_be_spent) {
    Daemon *daemon =
        DAEMON(.policy = POLICY "\napprovals: {pending_for: 10m, valid_for: 20m}", .simulated = true);
    count_answers(daemon, 2000, "'tool':'pay','request_id':'r%d'", "{}");
    const char *id = approve(daemon, assert_held(daemon, PAY));
    daemon_kill(daemon);
    daemon_pass_time(daemon, "20m");
    assert_denied(daemon_start(daemon), "APPROVAL_EXPIRED", WITH_ID, id);
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'approval.expired'") ==
               2001);
    assert_like(ask(daemon->admin, "status", "{}"), "{'pending':0}");
    daemon_stop(daemon);
}

Test(broker_approvals, a_call_that_gains_a_tier_is_asked_about_again) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *pending = assert_held(daemon, PAY ",'request_id':'pending'");
    const char *approved = approve(daemon, assert_held(daemon, PAY));
    daemon_reload(daemon, WITH_LARGE);
    cr_assert_str_neq(assert_held(daemon, PAY ",'request_id':'pending'"), pending);
    const char *wider = assert_held(daemon, WITH_ID, approved);
    assert_approval(daemon, pending, "superseded");
    assert_like(approval_row(daemon, approved), "{'status':'superseded','verdict':'approved'}");
    assert_like(approval_row(daemon, wider), "{'status':'pending','tiers':['large','require_approval']}");
    assert_error(daemon->admin, "ALREADY_DECIDED", "approve", "{'id':'%s'}", pending);
    assert_contains(event_types(daemon, "pending"), "approval.superseded");

    approve(daemon, wider);
    assert_like(assert_allowed(daemon, WITH_ID, approved), "{'approval_id':'%s'}", wider);
    daemon_stop(daemon);
}

Test(broker_approvals, a_call_that_loses_a_tier_is_still_covered) {
    Daemon *daemon = DAEMON(.policy = WITH_LARGE);
    const char *id = assert_held(daemon, PAY);
    daemon_reload(daemon, POLICY);
    assert_string(assert_held(daemon, PAY), id);
    approve(daemon, id);
    assert_allowed(daemon, PAY);
    daemon_stop(daemon);
}

Test(broker_approvals, nobody_is_asked_if_the_worker_says_so_or_the_call_could_not_run) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_like(decide(daemon, PAY ",'open_approval':false"), "{'decision':'escalate','approval_id':null}");
    const Value *hopeless = decide(daemon, PAY ",'options':{'max_calls_per_request':0}");
    assert_like(hopeless, "{'decision':'escalate','code':'APPROVAL_REQUIRED','approval_id':null}");
    cr_assert_not_null(strcasestr(string_at(hopeless, "message"), "calls"));
    assert_string(event_types(daemon, "r"), "tool.blocked tool.blocked");
    approve(daemon, assert_held(daemon, PAY));
    assert_allowed(daemon, PAY ",'open_approval':false");
    daemon_stop(daemon);
}

Test(broker_approvals, the_list_is_filtered_and_paged_oldest_first) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *ids[5];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = assert_held(daemon, "'tool':'pay','args':%zu,'request_id':'r%zu','session_id':'s%zu'", i,
                             i % 2, i / 4);
    approve(daemon, ids[1]);
    assert_like(ask(daemon->admin, "approvals", "{'status':'pending','limit':2}"),
                "{'approvals':[{'id':'%s'},{'id':'%s'}],'next':'%s'}", ids[0], ids[2], ids[2]);
    assert_like(ask(daemon->admin, "approvals", "{'status':'pending','after':'%s'}", ids[2]),
                "{'approvals':[{'args':'3'},{'args':'4'}],'next':null}");
    assert_like(ask(daemon->admin, "approvals", "{'request_id':'r1'}"),
                "{'approvals':[{'args':'1'},{'args':'3'}]}");
    assert_like(ask(daemon->admin, "approvals", "{'session_id':'s1'}"), "{'approvals':[{'args':'4'}]}");
    assert_like(ask(daemon->admin, "approvals", "{'request_id':'none'}"), "{'approvals':[]}");
    assert_contains(assert_error(daemon->admin, "INVALID_PARAMS", "approvals", "{'status':'pendng'}"),
                    "status");
    daemon_stop(daemon);
}

Test(broker_approvals, a_refusal_does_not_quote_the_yes_that_was_revoked) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *id = assert_held(daemon, "'tool':'pay'");
    ask(daemon->admin, "approve", "{'id':'%s','note':'Go ahead'}", id);
    ask(daemon->admin, "revoke", "{'id':'%s'}", id);
    assert_string(string_at(assert_denied(daemon, "APPROVAL_REJECTED", "'tool':'pay'"), "message"),
                  "The call to pay was denied: Approval was rejected. Do not retry this call.");
    assert_string(daemon_sql(daemon, "SELECT reason FROM audit WHERE type = 'approval.approved'"),
                  "Go ahead");
    daemon_stop(daemon);
}
