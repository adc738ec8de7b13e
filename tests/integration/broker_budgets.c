/* Seeing, raising and clearing counters; counters by an argument, and in one currency. */
#include "tests/support/checks.h"

SUITE(broker_budgets);

#define DAILY                                                                                                \
    "limits: [{name: daily, per: [user], max_amount: 100, currency: USD, window: 24h, settle: true}]"
#define PAY "'tool':'pay','user_id':'%s','risk':{'amount':%d,'currency':'USD'}"

static const char *run(Daemon *daemon, const char *const *words) {
    return assert_status(daemon_command_with(daemon, words), 0).out;
}

Test(broker_budgets, one_counter_is_raised_for_a_while) {
    Daemon *daemon = DAEMON(.policy = DAILY, .simulated = true);
    assert_allowed(daemon, PAY, "acme", 100);
    assert_allowed(daemon, PAY, "other", 100);
    assert_contains(run(daemon, STRINGS("limits", "adjust", "daily", "--key", "user=acme", "--add", "50",
                                        "--for", "2h", "--by", "ops", "--note", "ticket 7")),
                    "daily user=acme has used 100 of 150 USD, raised until ");
    daemon_restart(daemon);
    assert_contains(
        string_at(assert_like(decide(daemon, PAY, "acme", 51), "{'limit':{'max':150}}"), "reason"),
        "150 USD");
    assert_allowed(daemon, PAY, "acme", 20);
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY, "other", 1);
    assert_string(daemon_sql(daemon, "SELECT key, used, max, currency FROM limit_usage ORDER BY key"),
                  "{\"user\":\"acme\"}|120|150|USD\n{\"user\":\"other\"}|100|100|USD");
    assert_string(
        daemon_sql(daemon, "SELECT rule, amount, actor, reason FROM audit WHERE type = 'limit.adjusted'"),
        "daily|50|ops|ticket 7");
    daemon_pass_time(daemon, "121m");
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY, "acme", 1);
    daemon_stop(daemon);
}

Test(broker_budgets, a_reset_clears_one_counter_and_a_late_settlement_takes_nothing_from_newer_calls) {
    Daemon *daemon = DAEMON(.policy = DAILY);
    long before = integer_at(assert_allowed(daemon, PAY, "acme", 100), "event_id");
    assert_allowed(daemon, PAY, "other", 100);
    assert_contains(run(daemon, STRINGS("limits", "reset", "daily", "--key", "user=acme", "--by", "ops")),
                    "used 0 of 100");
    assert_allowed(daemon, PAY, "acme", 100);
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0}", before);
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY, "acme", 1);
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY, "other", 1);
    assert_string(daemon_sql(daemon, "SELECT amount, actor FROM audit WHERE type = 'limit.reset'"),
                  "100|ops");
    daemon_stop(daemon);
}

Test(broker_budgets, a_mistake_in_an_adjustment_is_named_and_changes_nothing) {
    Daemon *daemon =
        DAEMON(.policy =
                   "limits: [{name: daily, per: [user, tool], max_calls: 1}, {name: all, max_calls: 9}]");
    Wire *admin = daemon->admin;
    assert_contains(assert_error(admin, "NOT_FOUND", "adjust_limit", "{'name':'dayly','add':1}"),
                    "did you mean daily?");
    assert_contains(
        assert_error(admin, "INVALID_PARAMS", "adjust_limit", "{'name':'daily','key':{'user':'a'},'add':1}"),
        "user and tool");
    assert_error(admin, "INVALID_PARAMS", "adjust_limit", "{'name':'all','key':{'user':'a'},'add':1}");
    const char *quantities[] = {"0", "-1", "1.5", "'x'", "null"};
    for (size_t i = 0; i < COUNT_OF(quantities); i++)
        assert_error(admin, "INVALID_PARAMS", "adjust_limit", "{'name':'all','add':%s}", quantities[i]);
    assert_error(admin, "NOT_FOUND", "reset_limit", "{'name':'daily','key':{'user':'a','tool':'t'}}");
    assert_error(daemon->agent, "FORBIDDEN", "adjust_limit", "{'name':'all','add':1}");
    assert_error(daemon->agent, "FORBIDDEN", "reset_limit", "{'name':'all'}");
    assert_status(daemon_command(daemon, "limits", "adjust", "daily", "--key", "acme", "--add", "1"), 2);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type LIKE 'limit.%%'"), 0);
    daemon_stop(daemon);
}

Test(broker_budgets, the_list_is_fullest_first_and_can_be_searched) {
    Daemon *daemon = DAEMON(.policy = DAILY);
    count_answers(daemon, 30, "'tool':'pay','user_id':'u%d','risk':{'amount':1,'currency':'USD'}", "{}");
    assert_allowed(daemon, PAY, "u1", 99);
    assert_allowed(daemon, PAY, "u10", 99);
    ask(daemon->admin, "adjust_limit", "{'name':'daily','key':'{\\\"user\\\":\\\"u10\\\"}','add':100}");
    ask(daemon->admin, "adjust_limit", "{'name':'daily','key':{'user':'new'},'add':1}");
    const Value *limit = member(ask(daemon->admin, "limits", "{'top':2}"), "limits.0");
    assert_like(limit, "{'counter_count':31,'exhausted':1,'partial':null,'counters':[{'used':100,'max':100},{"
                       "'used':100,'max':200}]}");
    assert_like(ask(daemon->admin, "limits", "{'key':{'user':'u1'}}"),
                "{'limits':[{'counters':[{'used':100}]}]}");
    assert_like(ask(daemon->admin, "limits", "{'search':'U2'}"), "{'limits':[{'counter_count':11}]}");
    assert_like(ask(daemon->admin, "limits", "{'key':{'agent':'a'}}"), "{'limits':[]}");

    Outcome listed = assert_status(daemon_command(daemon, "limits"), 0);
    assert_contains(listed.out, "daily  user=u1   100 USD  100 USD  24h");
    assert_contains(listed.err, "the fullest 10 of 31 counters");
    cr_assert_eq(value_count(json_parsed(run(daemon, STRINGS("limits", "daily", "--all", "--json")))), 31);
    daemon_stop(daemon);
}

Test(broker_budgets, an_exhausted_counter_is_found_among_many_and_a_partial_page_says_so) {
    enum {
        LIMITS = 20,
        AGENTS = 700
    };
    CLEANUP(buffer_deinit) Buffer policy = {0};
    buffer_format(&policy, "limits:\n");
    for (int i = 0; i < LIMITS; i++)
        buffer_format(&policy, "  - {name: n%d, per: [agent], max_calls: %d, window: 1h}\n", i,
                      i < LIMITS - 1 ? 9 : 2);
    Daemon *daemon = DAEMON(.policy = buffer_string(&policy));
    count_answers(daemon, AGENTS, "'tool':'t','agent_id':'a%d'", "{}");
    assert_allowed(daemon, "'tool':'t','agent_id':'a350'");
    long counters = 0, exhausted = 0, pages = 0;
    for (const Value *page, *next = NULL; next || !pages; pages++, next = member(page, "next")) {
        page = ask_at(daemon->admin, "limits", json_parsed(formatted("{\"after\":%s}", json_text(next))),
                      false, __FILE__, __LINE__);
        const Value *limits = member(page, "limits");
        for (size_t i = 0; i < value_count(limits); i++) {
            counters += integer_at(value_at(limits, i), "counter_count");
            exhausted += integer_at(value_at(limits, i), "exhausted");
        }
        cr_assert_eq(!member(page, "next"), !member(value_at(limits, value_count(limits) - 1), "partial"));
    }
    cr_assert(counters == (long)LIMITS * AGENTS && exhausted == 1 && pages > 1, "%ld %ld %ld", counters,
              exhausted, pages);
    assert_like(value_at(json_parsed(run(daemon, STRINGS("limits", "--top", "1", "--json"))), LIMITS - 1),
                "{'key':{'agent':'a350'},'used':2,'max':2}");
    daemon_stop(daemon);
}

Test(broker_budgets, no_spelling_of_an_argument_is_a_way_round_its_counter) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: once, per: [args.order.id], max_calls: 1}]");
    assert_allowed(daemon, "'tool':'refund','args':{'order':{'id':7},'why':'late'}");
    const char *sevens[] = {"7", "7.0", "'7'", "' 07.00\\n'", "'+7'", "'7e0'", "'0x7'", "[7]", "[7,'7']"};
    for (size_t i = 0; i < COUNT_OF(sevens); i++)
        assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'refund','args':{'order':{'id':%s}}", sevens[i]);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'refund','args':{'Order':[{'ID':7}]}");
    assert_denied(daemon, "RISK_INVALID", "'tool':'refund','args':{'order':{'id':[7,8]}}");
    assert_denied(daemon, "RISK_INVALID", "'tool':'refund','args':{'order':{'id':8,'Id':7}}");
    const char *others[] = {
        "70", "-7", "7.5", "'ORD-7'", "'100000000000000000001'", "'100000000000000000002'"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_allowed(daemon, "'tool':'refund','args':{'order':{'id':%s}}", others[i]);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'refund','args':{'order':{'id':'ord-7'}}");
    assert_allowed(daemon, "'tool':'refund'");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'refund','args':{'order':{'id':''},'why':'again'}");

    cr_assert_null(strcasestr(daemon_sql(daemon, "SELECT key FROM limit_usage"), "ord-7"));
    run(daemon, STRINGS("limits", "reset", "once", "--key", "args.order.id=7"));
    assert_allowed(daemon, "'tool':'refund','args':{'order':{'id':7}}");
    assert_status(daemon_command(daemon, "policy", "replay", daemon->policy_file, "--exit-code"), 0);
    daemon_stop(daemon);
}

Test(broker_budgets, a_counter_holds_one_currency_until_its_charges_expire) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: spend, per: [user], max_amount: 100, window: 1h}]",
                            .simulated = true);
    const char *yen = "'tool':'pay','user_id':'a','risk':{'amount':1,'currency':'JPY'}";
    assert_allowed(daemon, PAY, "a", 40);
    daemon_restart(daemon);
    assert_contains(string_at(assert_denied(daemon, "RISK_INVALID", "%s", yen), "message"),
                    "when: {currency: USD}");
    assert_denied(daemon, "RISK_INVALID", "'tool':'pay','user_id':'a','risk':{'amount':1}");
    assert_allowed(daemon, "'tool':'pay','user_id':'a','risk':{'amount':1,'currency':'usd'}");
    assert_allowed(daemon, "'tool':'pay','user_id':'b','risk':{'amount':1,'currency':'JPY'}");
    daemon_reload(daemon, "limits: [{name: renamed, max_amount: 100, window: 1h}]");
    assert_like(decide(daemon, PAY, "a", 60), "{'limit':{'used':41}}");
    daemon_pass_time(daemon, "62m");
    assert_allowed(daemon, "%s", yen);
    daemon_stop(daemon);
}

#define COST "'model':'m','session_id':'s','risk':{'amount':1,'currency':'%s'},'options':{%s}"

Test(broker_budgets, the_cost_of_a_session_is_in_one_currency) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, COST, "USD", "");
    assert_allowed(daemon, COST, "JPY", "");
    assert_denied(daemon, "RISK_INVALID", COST, "JPY", "'max_cost_per_session':9");
    assert_string(daemon_sql(daemon, "SELECT used, currency FROM limit_usage"), "1|USD");
    daemon_stop(daemon);
}

Test(broker_budgets, a_request_s_counters_are_pruned_with_the_request_and_no_others) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: each, per: [request, tool], max_calls: 1}, {name: "
                                      "ever, per: [user], max_calls: 9}]",
                            .flags = STRINGS("--retain", "2h"), .simulated = true);
    assert_allowed(daemon, "'tool':'t','request_id':'old'");
    assert_allowed(daemon, "'tool':'t','request_id':'old-but-busy'");
    assert_allowed(daemon, "'tool':'t','request_id':'old-but-busy\\\",\\\"tool\\\":\\\"t'");
    daemon_pass_time(daemon, "90m");
    assert_allowed(daemon, "'tool':'u','request_id':'old-but-busy'");
    daemon_pass_time(daemon, "1h");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t','request_id':'old-but-busy'");
    eventually(!daemon_sql_integer(daemon, "SELECT count(*) FROM limit_usage WHERE key LIKE '%%\"old\"%%'"));
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t','request_id':'old-but-busy'");
    assert_string(daemon_sql(daemon, "SELECT used FROM limit_usage WHERE name = 'ever'"), "4");
    daemon_stop(daemon);
}

Test(broker_budgets, a_wait_reads_as_people_say_it) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: day, max_calls: 1, window: 24h}]");
    assert_allowed(daemon, "'tool':'t'");
    assert_contains(string_at(decide(daemon, "'tool':'t'"), "message"),
                    "It can be retried in about 24 hours.");
    Outcome refused = assert_status(daemon_command(daemon, "check", "t"), 1);
    assert_contains(formatted("%s%s", refused.out, refused.err), "It may pass in about 24 hours.");
    daemon_stop(daemon);
}

Test(broker_budgets, each_tool_can_have_its_own_most_calls) {
    Daemon *daemon =
        DAEMON(.policy = "max_calls_per_request:\n  '*': 2\n  search: 4\n  'fs_*': 3\n  '*_write': 1\n");
    const struct {
        const char *tool;
        int most;
    } tools[] = {{"other", 2}, {"Search", 4}, {"fs_read", 2}, {"fs_write", 1}};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        cr_assert_eq(
            count_answers(daemon, 6, formatted("'tool':'%s'", tools[i].tool), "{'decision':'allow'}"),
            tools[i].most, "%s", tools[i].tool);
    assert_like(member(decide(daemon, "'tool':'search','dry_run':true"), "explain.steps.9"), "{'line':3}");
    assert_denied(daemon, "MAX_CALLS_EXCEEDED",
                  "'tool':'search','request_id':'new','options':{'max_calls_per_request':0}");
    daemon_reload(daemon, "max_calls_per_request: {search: 1}");
    assert_allowed(daemon, "'tool':'other'");
    daemon_stop(daemon);
}
