/* The steps of a check, and their order. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_check);

Test(broker_check, the_first_step_that_refuses_gives_the_answer) {
    static const struct {
        const char *policy, *code;
    } steps[] = {
        {"allow: [other]\n", "TOOL_NOT_ALLOWED"},
        {"deny: [pay]\n", "TOOL_DENIED"},
        {"agents: {other: {permissions: [{resource: '*', actions: [execute]}]}}\n",
         "POLICY_NO_MATCHING_PERMISSION"},
        {"tools: {pay: {amount_arg: amount}}\n", "RISK_INVALID"},
        {"rules: [{name: never, then: deny}]\n", "RULE_DENIED"},
        {"limits: [{name: none, max_calls: 0}]\n", "LIMIT_EXCEEDED"},
        {"require_approval: [pay]\n", "APPROVAL_REQUIRED"},
        {"max_calls_per_request: 0\n", "MAX_CALLS_EXCEEDED"},
    };
    Daemon *daemon = DAEMON(.policy = "allow: [other]");
    ask(daemon->admin, "pause", "{'all':true}");
    assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':'p y'");
    assert_denied(daemon, "PAUSED", "'tool':'pay'");
    ask(daemon->admin, "resume", "{'all':true}");
    for (size_t first = 0; first < COUNT_OF(steps); first++) {
        const char *policy = "";
        for (size_t i = first; i < COUNT_OF(steps); i++)
            policy = formatted("%s%s", steps[i].policy, policy);
        daemon_reload(daemon, policy);
        const Value *answer =
            assert_like(decide(daemon, "'tool':'pay'"), "{'code':'%s','count':null}", steps[first].code);
        cr_assert(*string_at(answer, "reason") && *string_at(answer, "message"));
    }
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM call_counts WHERE calls > 0"), "0");
    daemon_stop(daemon);
}

Test(broker_check, a_name_is_made_of_plain_characters) {
    const char *others[] = {"a b", "rm\\n", "rm\\u0000", "*", "é", "a,b", "a@b", "\\u200brm"};
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'AZaz09_.:/-'");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':'%s'", others[i]);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'tool.blocked'"),
                 COUNT_OF(others));
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}

Test(broker_check, a_workers_lists_only_add_to_the_operators) {
    Daemon *daemon = DAEMON(.policy = "{allow: [search, 'fs_*'], deny: [fs_delete]}");
    assert_like(decide(daemon, "'tool':'pay','options':{'allow':['pay']}"),
                "{'code':'TOOL_NOT_ALLOWED','reason':'Tool not in allow list'}");
    assert_denied(daemon, "TOOL_NOT_ALLOWED", "'tool':'search','options':{'allow':['fs_*']}");
    assert_like(decide(daemon, "'tool':'fs_delete','options':{'allow':['*'],'deny':[]}"),
                "{'code':'TOOL_DENIED','reason':'Tool is denied'}");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'fs_read','options':{'deny':['*read']}");
    assert_denied(daemon, "TOOL_NOT_ALLOWED", "'tool':'fs_delete','options':{'allow':['search']}");
    assert_allowed(daemon, "'tool':'fs_read','options':{'allow':[]}");
    daemon_stop(daemon);
}

Test(broker_check, case_is_ignored_only_where_that_restricts) {
    Daemon *daemon = DAEMON(.policy = "{allow: ['fs_*'], deny: [fs_delete], require_approval: [fs_write]}");
    assert_denied(daemon, "TOOL_NOT_ALLOWED", "'tool':'FS_read'");
    assert_denied(daemon, "TOOL_NOT_ALLOWED", "'tool':'fs_Read','options':{'allow':['fs_read']}");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'fs_DELETE'");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'fs_Read','options':{'deny':['fs_read']}");
    assert_held(daemon, "'tool':'fs_Write'");
    assert_held(daemon, "'tool':'fs_Read','options':{'require_approval':['fs_read']}");
    daemon_stop(daemon);
}

Test(broker_check, counts_are_by_request_and_tool_and_shared_by_connections) {
    Daemon *daemon = DAEMON();
    assert_like(decide(daemon, "'tool':'search'"), "{'count':1}");
    assert_like(ask(daemon->admin, "check", "{'tool':'Search','request_id':'r','agent_id':'b'}"),
                "{'count':2}");
    assert_like(decide(daemon, "'tool':'other'"), "{'count':1}");
    assert_like(decide(daemon, "'tool':'search','request_id':'R'"), "{'count':1}");
    assert_denied(daemon, "MAX_CALLS_EXCEEDED", "'tool':'SEARCH','options':{'max_calls_per_request':2}");
    daemon_restart(daemon);
    assert_like(decide(daemon, "'tool':'SEARCH'"), "{'count':3}");
    assert_string(
        daemon_sql(daemon, "SELECT lower(tool), calls FROM call_counts WHERE request_id = 'r' ORDER BY 1"),
        "other|1\nsearch|3");
    daemon_stop(daemon);
}

Test(broker_check, the_lower_maximum_of_calls_holds) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 2");
    assert_like(decide(daemon, "'tool':'t','options':{'max_calls_per_request':0}"),
                "{'reason':'Max calls exceeded (0)'}");
    assert_allowed(daemon, "'tool':'t','options':{'max_calls_per_request':1.0}");
    assert_like(decide(daemon, "'tool':'t','options':{'max_calls_per_request':1}"),
                "{'reason':'Max calls exceeded (1)'}");
    assert_allowed(daemon, "'tool':'t'");
    assert_like(decide(daemon, "'tool':'t','options':{'max_calls_per_request':9}"),
                "{'decision':'deny','code':'MAX_CALLS_EXCEEDED','reason':'Max calls exceeded (2)'}");
    daemon_stop(daemon);
}

Test(broker_check, racing_connections_get_exactly_the_maximum) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 25");
    Wire *wires[64];
    for (size_t i = 0; i < COUNT_OF(wires); i++)
        wires[i] = wire_open(daemon->agent_socket);
    for (size_t i = 0; i < COUNT_OF(wires); i++)
        wire_request(wires[i], "check", "{'tool':'t','request_id':'r'}");
    long sum = 0;
    for (size_t i = 0; i < COUNT_OF(wires); i++)
        sum += value_integer(member(wire_result(wires[i], 1), "count"));
    cr_assert_eq(sum, 25 * 26 / 2);
    daemon_stop(daemon);
}

Test(broker_check, counts_outlive_a_long_request_and_a_full_cache) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: each, per: [request], when: {tools: [t]}, max_calls: 1}]");
    assert_allowed(daemon, "'tool':'t'");
    cr_assert_eq(count_answers(daemon, 3000, "'tool':'busy'", "{'decision':'allow'}"), 3000);
    cr_assert_eq(count_answers(daemon, 2000, "'tool':'tool%d'", "{'count':1}"), 2000);
    cr_assert_eq(count_answers(daemon, 20000, "'tool':'t','request_id':'r%d'", "{'count':1}"), 20000);
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t'");
    assert_like(decide(daemon, "'tool':'busy'"), "{'count':3001}");
    daemon_restart(daemon);
    cr_assert_eq(count_answers(daemon, 2000, "'tool':'tool%d'", "{'count':2}"), 2000);
    assert_like(decide(daemon, "'tool':'busy'"), "{'count':3002}");
    daemon_stop(daemon);
}

Test(broker_check, an_agent_needs_a_permission_for_the_action_on_the_resource) {
    Daemon *daemon =
        DAEMON(.policy = "agents:\n"
                         "  billing: {permissions: [{resource: 'tool:pay', actions: [execute]}]}\n"
                         "  'helper-*': {permissions: [{resource: 'file:/srv/*', actions: [read]}]}\n");
    const char *refused[] = {"'agent_id':null",
                             "'agent_id':'Billing'",
                             "'agent_id':'billing','action':'read'",
                             "'agent_id':'billing','resource':'tool:other'",
                             "'agent_id':'helper-1'",
                             "'agent_id':'helper-1','action':'read','resource':'file:/srv/../etc'"};
    assert_allowed(daemon, "'tool':'pay','agent_id':'billing'");
    assert_allowed(daemon, "'tool':'pay','agent_id':'helper-1','action':'read','resource':'file:/srv/a..b'");
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_denied(daemon, "POLICY_NO_MATCHING_PERMISSION", "'tool':'pay',%s", refused[i]);
    daemon_stop(daemon);
}

Test(broker_check, only_its_os_users_may_speak_as_an_agent) {
    const char *all = "permissions: [{resource: '*', actions: [execute]}]";
    Daemon *daemon =
        DAEMON(.policy = formatted("agents: {mine: {os_users: [%u], %s}, theirs: {os_users: [%u], %s}}",
                                   geteuid(), all, geteuid() + 1, all));
    assert_allowed(daemon, "'tool':'t','agent_id':'mine'");
    assert_denied(daemon, "POLICY_NO_MATCHING_PERMISSION", "'tool':'t','agent_id':'theirs'");
    daemon_stop(daemon);
}

Test(broker_check, an_unusable_amount_is_a_refusal_that_says_why) {
    const char *others[] = {"'5,000'", "'1e3'", "'$5'", "''", "true", "[5]", "{}", "1e13"};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_denied(daemon, "RISK_INVALID", "'tool':'t','risk':{'amount':%s}", others[i]);
    assert_contains(string_at(decide(daemon, "'tool':'t','risk':{'amount':-5}"), "reason"), "negative");
    assert_like(event_row(daemon, assert_allowed(daemon, "'tool':'t','risk':{'amount':'12.50'}")),
                "{'amount':12.5}");
    daemon_stop(daemon);
}

Test(broker_check, what_the_operator_knows_of_a_tool_overrides_the_workers_risk) {
    Daemon *daemon =
        DAEMON(.policy = "tools: {pay: {amount_arg: sum, currency: EUR}}\n"
                         "rules: [{name: large, when: {min_amount: 100}, then: deny, reason: Too much}]");
    assert_like(decide(daemon, "'tool':'PAY','args':{'sum':100},'risk':{'amount':1}"),
                "{'code':'RULE_DENIED','rule':'large','reason':'Too much'}");
    const Value *answer = assert_allowed(
        daemon, "'tool':'pay','args':{'sum':99.999999},'risk':{'amount':500,'currency':'USD'}");
    assert_like(event_row(daemon, answer), "{'amount':99.999999,'currency':'EUR'}");
    assert_denied(daemon, "RULE_DENIED", "'tool':'pay','args':{'sum':99.9999991}");
    daemon_stop(daemon);
}

#define WEB_POLICY                                                                                           \
    "tools: {fetch: {leaves: [web]}}\n"                                                                      \
    "rules: [{name: mail-after-web, when: {tools: [mail], labels: [web]}, then: deny}]"

Test(broker_check, an_allowed_call_leaves_its_labels_on_the_request_and_the_session) {
    Daemon *daemon = DAEMON(.policy = WEB_POLICY);
    assert_allowed(daemon, "'tool':'mail','session_id':'s'");
    assert_allowed(daemon, "'tool':'fetch','session_id':'s'");
    for (int start = 0; start < 2; start++) {
        assert_denied(daemon, "RULE_DENIED", "'tool':'mail'");
        assert_denied(daemon, "RULE_DENIED", "'tool':'mail','request_id':'later','session_id':'s'");
        assert_allowed(daemon, "'tool':'mail','request_id':'s','session_id':'r'");
        daemon_restart(daemon);
    }
    assert_string(daemon_sql(daemon, "SELECT DISTINCT details FROM audit WHERE code = 'RULE_DENIED'"),
                  "{\"inherited_labels\":[\"web\"]}");
    daemon_stop(daemon);
}

Test(broker_check, other_calls_leave_no_labels) {
    Daemon *daemon = DAEMON(.policy = WEB_POLICY);
    assert_denied(daemon, "MAX_CALLS_EXCEEDED", "'tool':'fetch','options':{'max_calls_per_request':0}");
    assert_held(daemon, "'tool':'fetch','options':{'require_approval':true}");
    assert_allowed(daemon, "'tool':'fetch','dry_run':true");
    assert_allowed(daemon, "'tool':'other','labels':['web']");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','labels':['WEB']");
    assert_allowed(daemon, "'tool':'mail'");
    daemon_stop(daemon);
}

Test(broker_check, a_shadow_rule_is_noted_and_changes_no_answer) {
    Daemon *daemon =
        DAEMON(.policy = "rules: [{name: stop, when: {tools: [t]}, then: deny, shadow: true},\n"
                         "        {name: hold, when: {tools: [t]}, then: approval, shadow: true}]");
    assert_like(json_at(event_row(daemon, assert_allowed(daemon, "'tool':'t'")), "details"),
                "{'shadow':['stop','hold']}");
    assert_like(event_row(daemon, assert_allowed(daemon, "'tool':'t'")), "{'rule':null}");
    assert_string(daemon_sql(daemon, "SELECT count(*) FROM approvals"), "0");
    daemon_stop(daemon);
}

Test(broker_check, a_dry_run_changes_nothing) {
    Daemon *daemon = DAEMON(.policy = "{require_approval: [pay], limits: [{name: one, max_calls: 1}]}");
    const char *id = approve(daemon, assert_held(daemon, "'tool':'pay'"));
    const char *before = daemon_sql(daemon, "SELECT max(id) FROM audit");
    for (int i = 0; i < 2; i++)
        assert_like(decide(daemon, "'tool':'pay','dry_run':true"),
                    "{'decision':'allow','count':1,'event_id':null}");
    assert_like(decide(daemon, "'tool':'pay','args':1,'dry_run':true"),
                "{'decision':'escalate','approval_id':null}");
    assert_string(daemon_sql(daemon, "SELECT max(id) FROM audit"), before);
    assert_string(daemon_sql(daemon, "SELECT status FROM approvals"), "approved");
    assert_like(decide(daemon, "'tool':'pay'"), "{'count':1,'approval_id':'%s'}", id);
    daemon_stop(daemon);
}

Test(broker_check, a_dry_run_explains_itself) {
    Daemon *daemon = DAEMON(.policy = "rules:\n"
                                      "  - {name: watch, then: deny, shadow: true}\n"
                                      "limits:\n"
                                      "  - {name: spend, max_amount: 10, currency: USD, window: 1h}\n");
    assert_allowed(daemon, "'tool':'t','risk':{'amount':7.5,'currency':'USD'}");
    const Value *answer = decide(daemon, "'tool':'t','risk':{'amount':3,'currency':'USD'},'dry_run':true");
    assert_like(
        member(answer, "explain"),
        "{'rules':[{'name':'watch','line':2,'then':'deny','shadow':true}],"
        "'limits':[{'name':'spend','line':4,'kind':'amount','used':7.5,'max':10,'left':2.5,'exceeded':true,"
        "'currency':'USD','window_ms':3600000}],"
        "'steps':[%s{'step':8,'outcome':'refused','rule':'spend','line':4}]}",
        repeated("{'outcome':'passed'},", 7));
    daemon_stop(daemon);
}
