/* Changing the policy of a running broker. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_reload);

#define PAY "'tool':'pay','risk':{'amount':1,'currency':'USD'}"

Test(broker_reload, each_row_names_the_policy_that_decided_it) {
    Daemon *daemon = DAEMON(.policy = "deny: [a]");
    const char *first = string_at(event_row(daemon, assert_allowed(daemon, "'tool':'b'")), "policy");
    const char *second =
        string_at(assert_like(daemon_reload(daemon, "deny: [b]"), "{'reset_limits':[]}"), "policy");
    assert_like(event_row(daemon, assert_denied(daemon, "TOOL_DENIED", "'tool':'b'")), "{'policy':'%s'}",
                second);
    cr_assert_str_neq(first, second);
    assert_string(daemon_sql(daemon, "SELECT policy FROM audit WHERE type = 'policy.loaded' ORDER BY id"),
                  formatted("%s\n%s", first, second));
    assert_string(daemon_sql(daemon, "SELECT text FROM policy_texts WHERE policy = '%s'", first),
                  "deny: [a]");
    assert_like(daemon_reload(daemon, "deny: [a]"), "{'policy':'%s'}", first);
    assert_like(decide(daemon, "'tool':'b'"), "{'count':2}");
    daemon_stop(daemon);
}

Test(broker_reload, a_bad_empty_or_missing_file_leaves_the_old_policy_in_force) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    const char *digest = string_at(ask(daemon->admin, "status", "{}"), "policy");
    file_write(daemon->policy_file, "allow: [rm]\ndeyn: [a]");
    assert_contains(assert_error(daemon->admin, "POLICY_INVALID", "reload", "{}"), "policy.yaml:2:");
    file_write(daemon->policy_file, "");
    assert_error(daemon->admin, "POLICY_INVALID", "reload", "{}");
    unlink(daemon->policy_file);
    assert_error(daemon->admin, "POLICY_INVALID", "reload", "{}");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    assert_like(ask(daemon->admin, "status", "{}"), "{'policy':'%s'}", digest);
    daemon_stop(daemon);
}

Test(broker_reload, a_broker_that_started_without_a_policy_takes_one_up) {
    Daemon *daemon = DAEMON();
    daemon_reload(daemon, "deny: [rm]");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    daemon_stop(daemon);
}

Test(broker_reload, a_limit_keeps_its_counters_through_a_new_maximum_condition_or_place) {
    Daemon *daemon =
        DAEMON(.policy =
                   "limits: [{name: spend, per: [user, tool], max_amount: 2, currency: USD, window: 60m}]");
    assert_allowed(daemon, PAY);
    assert_allowed(daemon, PAY);
    const Value *result = daemon_reload(daemon, "limits: [{name: first, when: {tools: [x]}, max_calls: 1},\n"
                                                "  {name: spend, when: {tools: [pay]}, per: [tool, user], "
                                                "max_amount: 3, currency: usd, window: 1h}]");
    assert_like(result, "{'reset_limits':['first']}");
    assert_allowed(daemon, PAY);
    assert_like(decide(daemon, PAY), "{'limit':{'used':3,'max':3}}");
    daemon_stop(daemon);
}

Test(broker_reload, a_limit_that_counts_in_another_way_is_recounted) {
    const char *shapes[] = {"max_amount: 1, currency: USD", "max_amount: 1, currency: USD, window: 1h",
                            "max_amount: 1, currency: USD, window: 1h, per: [user]",
                            "max_calls: 1, window: 1h, per: [user]", "max_amount: 1"};
    Daemon *daemon = DAEMON(.policy = "limits: [{name: spend, max_amount: 1}]");
    assert_allowed(daemon, PAY);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_like(daemon_reload(daemon, formatted("limits: [{name: spend, %s}]", shapes[i])),
                    "{'reset_limits':[],'recounted_limits':['spend']}");
        assert_denied(daemon, "LIMIT_EXCEEDED", PAY);
        assert_string(daemon_sql(daemon, "SELECT used FROM limit_usage"), "1");
    }
    daemon_stop(daemon);
}

Test(broker_reload, a_limit_that_was_away_comes_back_with_its_counters) {
    const char *policy = "limits: [{name: spend, max_amount: 1}]";
    Daemon *daemon = DAEMON(.policy = policy);
    assert_allowed(daemon, PAY);
    daemon_reload(daemon, "deny: [rm]");
    daemon_reload(daemon, policy);
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY);
    daemon_stop(daemon);
}

Test(broker_reload, under_load_each_call_meets_one_whole_policy_and_no_count_is_lost) {
    const char *policies[] = {"{deny: [a], limits: [{name: all, max_calls: 1500}]}",
                              "{deny: [b], limits: [{name: all, max_calls: 1500}]}"};
    Daemon *daemon = DAEMON(.policy = policies[0]);
    const char *first = string_at(ask(daemon->admin, "status", "{}"), "policy");
    for (int round = 1; round <= 40; round++) {
        file_write(daemon->policy_file, policies[round % 2]);
        CLEANUP(buffer_deinit) Buffer batch = {0};
        for (int i = 0; i < 101; i++)
            wire_pack(daemon->admin, &batch, i == 50 ? "reload" : "check",
                      i == 50 ? json_value("{}") : call_params("'tool':'%c'", "ab"[i % 2]));
        wire_send(daemon->admin, buffer_text(&batch));
        count_answers(daemon, 50, "'tool':'a','request_id':'r%d'", "{}");
        for (int i = 0; i < 101; i++)
            assert_like(wire_receive(daemon->admin).result, "{}");
    }
    assert_string(daemon_sql(daemon,
                             "SELECT count(*) FROM audit WHERE decision IS NOT NULL AND "
                             "(coalesce(code, '') = 'TOOL_DENIED') <> ((tool = 'a') = (policy = '%s'))",
                             first),
                  "0");
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM audit WHERE decision = 'allow'"), "1500");
    daemon_stop(daemon);
}
