/* Limits on calls and amounts, their windows, and settling. */
#include "tests/support/checks.h"
#include "tests/support/dice.h"

SUITE(broker_limits);

static const char *used(const Daemon *daemon, const char *limit) {
    return daemon_sql(daemon, "SELECT used FROM limit_usage WHERE name = '%s' ORDER BY used", limit);
}

static long pay(Daemon *daemon, const char *amount) {
    return integer_at(assert_allowed(daemon, "'tool':'pay','risk':{'amount':%s}", amount), "event_id");
}

Test(broker_limits, a_refusal_names_the_limit_and_how_full_it_is) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: two-searches, when: {tools: [search]}, max_calls: 2}]");
    cr_assert_eq(count_answers(daemon, 5, "'tool':'search','request_id':'r%d'", "{'decision':'allow'}"), 2);
    const Value *refusal = assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'search'");
    assert_like(
        refusal,
        "{'rule':'two-searches','limit':{'name':'two-searches','used':2,'max':2},'retry_after_ms':null}");
    assert_contains(string_at(refusal, "reason"), "two-searches");
    assert_allowed(daemon, "'tool':'other'");
    assert_string(used(daemon, "two-searches"), "2");
    daemon_stop(daemon);
}

Test(broker_limits, each_per_field_has_a_counter_for_each_value_and_one_for_none) {
    const char *fields[] = {"session", "user", "agent"};
    Daemon *daemon = DAEMON(.policy = "{}");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        daemon_reload(daemon,
                      formatted("limits: [{name: %s, per: [%s], max_calls: 1}]", fields[i], fields[i]));
        const char *values[] = {"'a'", "'A'", "'null'", "null"};
        for (size_t j = 0; j < COUNT_OF(values); j++) {
            assert_allowed(daemon, "'tool':'t','%s_id':%s", fields[i], values[j]);
            assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'u','request_id':'other','%s_id':%s", fields[i],
                          values[j]);
        }
        assert_string(used(daemon, fields[i]), "1\n1\n1\n1");
    }
    daemon_stop(daemon);
}

Test(broker_limits, several_fields_never_run_together) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: pair, per: [user, agent], max_calls: 1}]");
    assert_allowed(daemon, "'tool':'t','user_id':'ab','agent_id':'c'");
    assert_allowed(daemon, "'tool':'t','user_id':'a','agent_id':'bc'");
    assert_allowed(daemon, "'tool':'t','user_id':'a'");
    assert_allowed(daemon, "'tool':'t','agent_id':'a'");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t','user_id':'a','agent_id':'bc'");
    daemon_stop(daemon);
}

Test(broker_limits, a_loop_is_the_same_tool_with_the_same_arguments) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: loop, per: [request, tool, args], max_calls: 1}]");
    assert_allowed(daemon, "'tool':'t','args':{'a':5,'password':'hunter2'}");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'T','args':{'password':'hunter2','a':5.0}");
    assert_allowed(daemon, "'tool':'t','args':{'a':5,'password':'other'}");
    assert_allowed(daemon, "'tool':'u','args':{'a':5,'password':'hunter2'}");
    assert_allowed(daemon, "'tool':'t','args':{'a':5,'password':'hunter2'},'request_id':'other'");
    cr_assert_null(strstr(daemon_sql(daemon, "SELECT key FROM limit_usage"), "hunter2"));
    daemon_stop(daemon);
}

Test(broker_limits, amounts_add_up_exactly) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: spend, max_amount: 0.6}]");
    pay(daemon, "0.1");
    pay(daemon, "0.2");
    assert_like(decide(daemon, "'tool':'pay','risk':{'amount':0.3000001}"),
                "{'limit':{'used':0.3,'max':0.6}}");
    pay(daemon, "'0.30'");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':1e-300}");
    assert_string(used(daemon, "spend"), "0.6");
    daemon_stop(daemon);
}

Test(broker_limits, a_limit_of_zero_allows_none) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: calls, when: {tools: [t]}, max_calls: 0, window: 1h},\n"
                         "         {name: money, when: {tools: [pay]}, max_amount: 0}]");
    assert_like(decide(daemon, "'tool':'t'"), "{'code':'LIMIT_EXCEEDED','retry_after_ms':null}");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':0.000001}");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':0}");
    daemon_stop(daemon);
}

Test(broker_limits, sums_saturate) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: spend, max_amount: 1000000000000, settle: true, window: 1h}]");
    long events[20];
    for (size_t i = 0; i < COUNT_OF(events); i++)
        events[i] = pay(daemon, "1");
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':1e12}", events[i]);
        assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':1}");
    }
    daemon_restart(daemon);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':1e12}");
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM limit_usage WHERE used > 1e12"), "1");
    daemon_stop(daemon);
}

Test(broker_limits, a_budget_needs_an_amount_in_its_currency) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: spend, max_amount: 10, currency: USD}]");
    assert_denied(daemon, "RISK_INVALID", "'tool':'pay'");
    assert_denied(daemon, "RISK_INVALID", "'tool':'pay','risk':{'amount':1}");
    assert_contains(
        string_at(assert_denied(daemon, "RISK_INVALID", "'tool':'pay','risk':{'amount':1,'currency':'EUR'}"),
                  "reason"),
        "USD");
    assert_allowed(daemon, "'tool':'pay','risk':{'amount':10,'currency':'usd'}");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':1,'currency':'USD'}");
    daemon_stop(daemon);
}

Test(broker_limits, a_call_charges_all_its_limits_or_none) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: calls, max_calls: 9}, {name: spend, max_amount: 10}]");
    pay(daemon, "6");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':6}");
    assert_denied(daemon, "MAX_CALLS_EXCEEDED",
                  "'tool':'pay','risk':{'amount':1},'options':{'max_calls_per_request':1}");
    assert_held(daemon, "'tool':'pay','risk':{'amount':1},'options':{'require_approval':true}");
    assert_string(daemon_sql(daemon, "SELECT name, used FROM limit_usage ORDER BY name"), "calls|1\nspend|6");
    daemon_stop(daemon);
}

Test(broker_limits, past_a_limit_that_asks_an_approved_call_is_charged_too) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: spend, max_amount: 10, then: approval}]");
    pay(daemon, "10");
    assert_like(decide(daemon, "'tool':'pay','risk':{'amount':5}"), "{'decision':'escalate','tier':'spend'}");
    approve(daemon, assert_held(daemon, "'tool':'pay','risk':{'amount':5}"));
    pay(daemon, "5");
    assert_string(used(daemon, "spend"), "15");
    assert_held(daemon, "'tool':'pay','risk':{'amount':5}");
    daemon_stop(daemon);
}

Test(broker_limits, a_shadow_limit_counts_and_notes_and_changes_no_answer) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: trial, max_amount: 10, currency: USD, shadow: true}]");
    const char *call = "'tool':'pay','risk':{'amount':6,'currency':'USD'}";
    cr_assert_null(strstr(json_text(event_row(daemon, assert_allowed(daemon, "%s", call))), "trial"));
    assert_like(json_at(event_row(daemon, assert_allowed(daemon, "%s", call)), "details"),
                "{'shadow':['trial']}");
    assert_allowed(daemon, "'tool':'pay'");
    assert_allowed(daemon, "'tool':'pay','risk':{'amount':6,'currency':'EUR'}");
    assert_string(used(daemon, "trial"), "12");
    daemon_stop(daemon);
}

Test(broker_limits, a_window_rolls_and_says_when_to_retry) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: hourly, max_amount: 10, window: 60h}]", .simulated = true);
    pay(daemon, "4");
    daemon_pass_time(daemon, "20h");
    pay(daemon, "6");
    daemon_restart(daemon);
    assert_like(decide(daemon, "'tool':'pay','risk':{'amount':11}"),
                "{'code':'LIMIT_EXCEEDED','retry_after_ms':null}");
    long hours = integer_at(decide(daemon, "'tool':'pay','risk':{'amount':5}"), "retry_after_ms") / 3600000;
    cr_assert(hours == 59 || hours == 60, "%ld", hours);

    long wait = integer_at(decide(daemon, "'tool':'pay','risk':{'amount':4}"), "retry_after_ms");
    daemon_pass_time(daemon, formatted("%ldms", wait - 600000));
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':4}");
    daemon_pass_time(daemon, "10m");
    pay(daemon, "4");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':1}");
    daemon_stop(daemon);
}

static int allowed_since(const long *minutes, int count, long since) {
    int found = 0;
    while (count && minutes[--count] >= since)
        found++;
    return found;
}

Test(broker_limits, no_span_holds_more_than_the_maximum_and_no_refusal_lasts_a_sixtieth_too_long) {
    enum {
        CALLS = 600,
        WINDOW = 6000,
        LEEWAY = 3 /* minutes that the test itself may take */
    };
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: rolling, max_calls: 5, window: 6000m}]", .simulated = true);
    Dice dice = dice_seeded(1);
    long now = 0, minutes[CALLS];
    int allowed = 0;
    for (int i = 0; i < CALLS; i++) {
        long step = (long)dice_below(&dice, dice_one_in(&dice, 10) ? WINDOW : 300);
        daemon_pass_time(daemon, formatted("%ldm", step));
        now += step;
        if (member(decide(daemon, "'tool':'t'"), "code")) {
            require(allowed_since(minutes, allowed, now - WINDOW - WINDOW / 60) >= 5, "refused at %ld", now);
        } else {
            require(allowed_since(minutes, allowed, now - WINDOW + LEEWAY) < 5, "allowed at %ld", now);
            minutes[allowed++] = now;
        }
    }
    cr_assert(allowed > 50 && allowed < CALLS - 50, "%d", allowed);
    daemon_stop(daemon);
}

Test(broker_limits, without_a_window_a_limit_is_for_ever) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: once, max_calls: 1}]", .simulated = true);
    assert_allowed(daemon, "'tool':'t'");
    daemon_pass_time(daemon, "3650d");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t'");
    daemon_stop(daemon);
}

#define SETTLING                                                                                             \
    "limits: [{name: firm, max_amount: 1000}, {name: settled, max_amount: 100, settle: true, window: 1h}]"

Test(broker_limits, the_first_amount_of_a_finish_replaces_the_charge_where_the_limit_settles) {
    Daemon *daemon = DAEMON(.policy = SETTLING);
    long event = pay(daemon, "80");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':false,'error':'timed out'}", event);
    assert_string(used(daemon, "settled"), "80");
    daemon_restart(daemon);
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':12.5}", event);
    daemon_restart(daemon);
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0}", event);
    assert_string(used(daemon, "settled"), "12.5");
    assert_string(used(daemon, "firm"), "80");
    pay(daemon, "87.5");
    daemon_stop(daemon);
}

Test(broker_limits, a_repeated_finish_releases_nothing_more_however_late_or_soon) {
    Daemon *daemon = DAEMON(.policy = SETTLING);
    long event = pay(daemon, "40");
    pay(daemon, "50");
    CLEANUP(buffer_deinit) Buffer twice = {0};
    for (int i = 0; i < 2; i++)
        wire_pack(daemon->agent, &twice, "finish",
                  json_value("{'event_id':%ld,'ok':true,'amount':10}", event));
    wire_send(daemon->agent, buffer_text(&twice));
    cr_assert(!wire_receive(daemon->agent).error && !wire_receive(daemon->agent).error);
    count_answers(daemon, 1500, "'tool':'pay','risk':{'amount':0}", "{}");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0}", event);
    assert_string(used(daemon, "settled"), "60");
    daemon_stop(daemon);
}

Test(broker_limits, settling_may_overrun_the_maximum) {
    Daemon *daemon = DAEMON(.policy = SETTLING);
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':'150'}", pay(daemon, "0"));
    assert_like(decide(daemon, "'tool':'pay','risk':{'amount':1}"),
                "{'limit':{'name':'settled','used':150}}");
    daemon_stop(daemon);
}

Test(broker_limits, a_late_refund_takes_nothing_from_newer_calls) {
    Daemon *daemon = DAEMON(.policy = SETTLING, .simulated = true);
    long old = pay(daemon, "100");
    daemon_pass_time(daemon, "2h");
    pay(daemon, "100");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0}", old);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','risk':{'amount':1}");
    daemon_stop(daemon);
}

Test(broker_limits, a_refund_reaches_a_limit_that_has_changed_once) {
    Daemon *daemon = DAEMON(.policy = SETTLING);
    long old = pay(daemon, "60");
    daemon_reload(daemon, "limits: [{name: settled, max_amount: 100, settle: true, window: 2h}]");
    pay(daemon, "40");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':10}", old);
    assert_string(used(daemon, "settled"), "50");
    daemon_stop(daemon);
}

Test(broker_limits, the_admin_sees_the_fullest_counters) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: spend, per: [user], max_amount: 10, window: 1h}]");
    assert_allowed(daemon, "'tool':'t','user_id':'low','risk':{'amount':1}");
    assert_allowed(daemon, "'tool':'t','user_id':'high','risk':{'amount':2.5}");
    const Value *answer = assert_like(ask(daemon->admin, "limits", "{}"),
                                      "{'limits':[{'name':'spend','kind':'amount','max':10,'window_ms':"
                                      "3600000,'per':['user'],'then':'deny',"
                                      "'shadow':false,'counters':[{'used':2.5},{'used':1}]}]}");
    assert_contains(json_text(json_at(answer, "limits.0.counters.0.key")), "\"high\"");
    daemon_stop(daemon);
}

Test(broker_limits, a_currency_that_a_tool_could_turn_into_another_is_unusable) {
    Daemon *daemon = DAEMON(.policy = "tools: {pay: {amount_arg: sum, currency_arg: in}}\n"
                                      "limits: [{name: dollars, when: {currency: USD}, max_amount: 10}]");
    const char *spellings[] = {"USD ", "USD\u00a0", "\ufeffUSD", "USD\u3000", "u\u017fd"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_denied(daemon, "RISK_INVALID", "'tool':'pay','args':{'sum':11,'in':'%s'}", spellings[i]);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'pay','args':{'sum':11,'in':'usd'}");
    assert_allowed(daemon, "'tool':'pay','args':{'sum':11,'in':'EUR'}");
    daemon_stop(daemon);
}
