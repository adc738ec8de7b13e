/* What an approver is told of what a yes would lead to, and that it comes true. */
#include "tests/support/checks.h"

SUITE(broker_forecast);

#define POLICY                                                                                               \
    "require_approval: [pay]\ntools: {pay: {amount_arg: sum, currency: USD}}\n"                              \
    "limits:\n- {name: daily, when: {tools: [pay]}, per: [user], max_amount: 100, window: 24h}\n"
#define PAY(sum) "'tool':'pay','args':{'sum':" #sum ",'password':'hunter2'}"

static const Value *outlook(Daemon *daemon, const char *id) {
    return member(ask(daemon->admin, "approvals", "{'id':'%s','outlook':true}", id), "outlook");
}

static const Value *forecast(Daemon *daemon, const char *terms) {
    const char *head = daemon_sql(daemon, "SELECT max(id) FROM audit");
    const Value *result = ask(daemon->admin, "grant", "{'request_id':'r','dry_run':true,%s}", terms);
    assert_string(daemon_sql(daemon, "SELECT max(id) FROM audit"), head);
    return result;
}

Test(broker_forecast, a_waiting_call_shows_what_it_would_leave_of_its_budgets) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *small = assert_held(daemon, PAY(30)), *large = assert_held(daemon, PAY(80));
    assert_like(outlook(daemon, large), "{'decision':'allow','uncertain':false,'last_run':null,"
                                        "'limits':[{'name':'daily','used':0,'left':100,'left_after':20}]}");
    approve(daemon, small);
    assert_allowed(daemon, PAY(30));
    assert_like(outlook(daemon, large), "{'decision':'deny','code':'LIMIT_EXCEEDED','rule':'daily',"
                                        "'limits':[{'used':30,'left_after':0,'exceeded':true}]}");
    ask(daemon->admin, "pause", "{'tool':'pay'}");
    assert_like(outlook(daemon, large), "{'code':'PAUSED'}");
    cr_assert_null(outlook(daemon, small));
    daemon_stop(daemon);
}

Test(broker_forecast, it_shows_when_the_same_call_last_ran_with_or_without_an_approval) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: once, per: [args], max_calls: 1, then: approval}]");
    const char *call = "'tool':'refund','args':{'order':7}";
    const Value *first = event_row(daemon, assert_allowed(daemon, "%s,'request_id':'first'", call));
    assert_allowed(daemon, "'tool':'refund','args':{'order':8}");
    const char *id = assert_held(daemon, "%s", call);
    assert_like(outlook(daemon, id), "{'last_run':{'request_id':'first','time':'%s'}}",
                string_at(first, "time"));
    approve(daemon, id);
    assert_allowed(daemon, "%s", call);
    count_answers(daemon, 10001, "'tool':'other','request_id':'busy','args':%d", "{}");
    assert_like(outlook(daemon, assert_held(daemon, "%s,'request_id':'third'", call)),
                "{'last_run':{'request_id':'r'}}");
    daemon_stop(daemon);
}

Test(broker_forecast, a_grants_forecast_counts_the_calls_before_each_and_comes_true) {
    Daemon *daemon = DAEMON(.policy = POLICY "max_calls_per_request: 2");
    const char *calls[] = {PAY(60), PAY(50), PAY(30), PAY(1), PAY(2)};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_held(daemon, "%s", calls[i]);
    const Value *told = assert_like(
        forecast(daemon, "'tiers':['*'],'uses':4"),
        "{'left_waiting':1,'partial':false,'warnings':[],'forecast':[{'decision':'allow'},"
        "{'code':'LIMIT_EXCEEDED','rule':'daily'},{'decision':'allow'},{'code':'MAX_CALLS_EXCEEDED'}]}");
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*'],'uses':4}");
    for (size_t i = 0; i < 4; i++)
        cr_assert(text_equal(value_text(member(decide(daemon, "%s", calls[i]), "code")),
                             value_text(member(value_at(member(told, "forecast"), i), "code"))));
    daemon_stop(daemon);
}

Test(broker_forecast, it_knows_when_one_call_gives_the_next_a_new_tier) {
    Daemon *daemon = DAEMON(.policy = POLICY "- {name: second, max_calls: 1, then: approval}");
    assert_held(daemon, PAY(1));
    assert_held(daemon, PAY(2));
    assert_like(forecast(daemon, "'tiers':['require_approval']"),
                "{'forecast':[{'decision':'allow'},{'decision':'escalate','rule':'second'}]}");
    assert_contains(string_at(forecast(daemon, "'tiers':['secnd']"), "warnings.0"),
                    "require_approval, second");
    daemon_stop(daemon);
}

Test(broker_forecast, it_says_that_it_is_uncertain_once_the_call_has_been_pruned) {
    Daemon *daemon =
        DAEMON(.policy = POLICY "- {name: same, per: [args], max_calls: 5}\napprovals: {pending_for: 9d}",
               .flags = STRINGS("--retain", "1d"), .simulated = true);
    const char *id = assert_held(daemon, "'tool':'pay','args':{'sum':25}");
    daemon_pass_time(daemon, "2d");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE request_id = 'r'") == 0);
    assert_like(outlook(daemon, id),
                "{'decision':'allow','uncertain':true,'limits':[{'left_after':75},{'left_after':4}]}");
    daemon_stop(daemon);
}
