/* Calls to a model, which meet only pauses and budgets. */
#include "tests/support/checks.h"

SUITE(broker_models);

Test(broker_models, nothing_meant_for_tools_applies) {
    Daemon *daemon =
        DAEMON(.policy = "allow: [t]\ndeny: ['*']\nrequire_approval: ['*']\nmax_calls_per_request: 0\n"
                         "agents: {a: {permissions: [{resource: x, actions: [y]}]}}\n"
                         "rules: [{name: never, then: deny}]\nlimits: [{name: none, max_calls: 0}]");
    const Value *answer =
        assert_allowed(daemon, "'model':'gpt-5','risk':{'amount':0.25},"
                               "'options':{'deny':['*'],'require_approval':true,'max_calls_per_request':0}");
    assert_like(event_row(daemon, answer),
                "{'type':'model.allowed','tool':'gpt-5','amount':0.25,'decision':'allow'}");
    daemon_reload(daemon, "max_calls_per_request: 1");
    assert_like(decide(daemon, "'tool':'gpt-5'"), "{'count':1}");
    daemon_stop(daemon);
}

Test(broker_models, a_limit_on_models_always_settles_and_leaves_tools_alone) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: tokens, when: {models: ['gpt-*']}, max_amount: 1}]");
    long event = integer_at(assert_allowed(daemon, "'model':'gpt-5','risk':{'amount':0.75}"), "event_id");
    assert_denied(daemon, "LIMIT_EXCEEDED", "'model':'GPT-5','risk':{'amount':0.5}");
    const Value *cost = ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0.5}", event);
    assert_like(event_row(daemon, cost),
                "{'type':'cost.recorded','tool':'gpt-5','amount':0.5,'parent_id':%ld}", event);
    assert_allowed(daemon, "'model':'gpt-5','risk':{'amount':0.5}");
    assert_string(event_types(daemon, "r"), "model.allowed model.blocked cost.recorded model.allowed");
    assert_allowed(daemon, "'model':'other','risk':{'amount':5}");
    assert_allowed(daemon, "'tool':'gpt-5','risk':{'amount':5}");
    daemon_stop(daemon);
}

static const Value *spend(Daemon *daemon, const char *request, const char *session, const char *amount) {
    return decide(daemon,
                  "'model':'m','request_id':'%s','session_id':'%s','risk':{'amount':%s},'options':{'max_cost_"
                  "per_session':1}",
                  request, session, amount);
}

Test(broker_models, a_workers_budget_spans_the_requests_of_a_session) {
    Daemon *daemon = DAEMON();
    long event = integer_at(spend(daemon, "first", "s", "0.7"), "event_id");
    daemon_restart(daemon);
    assert_like(spend(daemon, "second", "s", "0.4"), "{'decision':'deny','code':'LIMIT_EXCEEDED','limit':{'"
                                                     "name':'max_cost_per_session','used':0.7,'max':1}}");
    assert_like(spend(daemon, "second", "other", "0.4"), "{'decision':'allow'}");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':0.6}", event);
    assert_like(spend(daemon, "second", "s", "0.4"), "{'decision':'allow'}");
    assert_like(spend(daemon, "second", "s", "0.000001"), "{'decision':'deny'}");
    daemon_stop(daemon);
}

Test(broker_models, a_session_pays_for_calls_that_named_no_budget) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'model':'m','session_id':'s','risk':{'amount':0.7}");
    assert_like(spend(daemon, "r", "s", "0.4"), "{'code':'LIMIT_EXCEEDED'}");
    daemon_stop(daemon);
}

Test(broker_models, a_workers_budget_needs_a_session_and_an_amount) {
    Daemon *daemon = DAEMON();
    assert_contains(
        assert_error(
            daemon->agent, "INVALID_PARAMS", "check",
            "{'model':'m','request_id':'r','risk':{'amount':1},'options':{'max_cost_per_session':1}}"),
        "session_id");
    assert_like(spend(daemon, "r", "s", "null"), "{'code':'RISK_INVALID'}");
    assert_like(spend(daemon, "r", "s", "-1"), "{'code':'RISK_INVALID'}");
    daemon_stop(daemon);
}

Test(broker_models, a_pause_stops_them) {
    Daemon *daemon = DAEMON();
    ask(daemon->admin, "pause", "{'agent_id':'a'}");
    assert_like(event_row(daemon, assert_denied(daemon, "PAUSED", "'model':'m','agent_id':'a'")),
                "{'type':'model.blocked'}");
    assert_allowed(daemon, "'model':'m','agent_id':'b'");
    daemon_stop(daemon);
}
