#include "tests/support/history.h"

const char HISTORY_POLICY[] =
    "require_approval: [pay]\n"
    "tools: {fetch: {leaves: [web]}}\n"
    "rules: [{name: tainted, when: {tools: [mail], labels: [web]}, then: deny}]\n"
    "limits: [{name: spend, when: {tools: [buy]}, max_amount: 20, window: 1d, settle: true}]";

#define PAYMENT "'tool':'pay','args':{'to':'Zoë','memo':'a\\u0000b'},'risk':{'amount':0.1,'currency':'EUR'}"

const char *history_make(Daemon *daemon) {
    assert_allowed(daemon, "'tool':'fetch','session_id':'s','user_id':'u','agent_id':'a','call_id':'c'");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','attempt':'denied'");
    assert_allowed(daemon, "'tool':'buy','risk':{'amount':12.5}");
    cr_assert_eq(count_answers(daemon, 1500, "'tool':'search','request_id':'long'", "{'decision':'allow'}"),
                 1500);
    ask(daemon->admin, "grant", "{'session_id':'granted','tiers':['*'],'uses':3,'by':'ops'}");
    ask(daemon->admin, "pause", "{'tool':'halted','note':'for now'}");
    ask(daemon->admin, "add_agent", "{'id':'idle','owner':'ops','permissions':[]}");
    ask(daemon->admin, "adjust_limit", "{'name':'spend','add':1}");
    return approve(daemon, assert_held(daemon, PAYMENT));
}

void history_assert_continues(Daemon *daemon, const char *approval_id) {
    assert_like(decide(daemon, "'tool':'search','request_id':'long'"), "{'count':1501}");
    assert_like(decide(daemon, "'tool':'mail','attempt':'denied','resend':true"), "{'repeated':true}");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','session_id':'s','request_id':'next'");
    assert_like(decide(daemon, "'tool':'buy','risk':{'amount':8.500001}"),
                "{'limit':{'used':12.5,'max':21}}");
    assert_denied(daemon, "POLICY_NO_MATCHING_PERMISSION", "'tool':'search','agent_id':'idle'");
    assert_denied(daemon, "PAUSED", "'tool':'halted'");
    assert_allowed(daemon, "'tool':'pay','session_id':'granted'");
    assert_allowed(daemon, PAYMENT ",'approval_id':'%s'", approval_id);
    assert_status(daemon_command(daemon, "verify"), 0);
}

const char *history_views(const Daemon *daemon) {
    static const char *const VIEWS[] = {"audit",  "call_counts", "limit_usage", "approvals",
                                        "grants", "agents",      "policy_texts"};
    const char *all = "";
    for (size_t i = 0; i < COUNT_OF(VIEWS); i++) {
        const char *query = formatted("SELECT * FROM %s ORDER BY 1, 2", VIEWS[i]);
        const char *rows = assert_status(daemon_command(daemon, "sql", "--json", query), 0).out;
        require(value_count(json_parsed(rows)), "%s is empty", VIEWS[i]);
        all = formatted("%s%s", all, rows);
    }
    return all;
}
