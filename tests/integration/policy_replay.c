#include "tests/support/checks.h"
#include "tests/support/dice.h"

SUITE(policy_replay);

static Outcome replay_with(const Daemon *daemon, const char *policy, const char *const *flags) {
    const char *file = file_write(formatted("%s/new.yaml", daemon->dir), policy);
    return daemon_command_with(daemon, strings_join(STRINGS("policy", "replay", file), flags));
}

static const Value *replay(const Daemon *daemon, const char *policy) {
    return json_parsed(assert_status(replay_with(daemon, policy, STRINGS("--json")), 0).out);
}

static const char MIXED_POLICY[] =
    "deny: [rm]\nrequire_approval: [mail]\nmax_calls_per_request: 6\napprovals: {pending_for: 2h, valid_for: "
    "20m}\n"
    "agents: {'a*': {permissions: [{resource: '*'}]}}\n"
    "tools: {pay: {amount_arg: sum}, fetch: {leaves: web}}\n"
    "rules:\n"
    "- {name: large, when: {min_amount: 50}, then: approval}\n"
    "- {name: leak, when: {tools: mail, labels: web, args: {n: {equals: 0}}}, then: deny}\n"
    "- {name: trial, when: {tools: fetch}, then: deny, shadow: true}\n"
    "limits:\n"
    "- {name: budget, when: {tools: pay}, per: agent, max_amount: 200, window: 3h, settle: true}\n"
    "- {name: loop, when: {tools: search}, per: [session, args], max_calls: 2, window: 1h, then: approval}\n"
    "- {name: models, when: {models: '*'}, max_amount: 20, window: 1h}\n";

typedef struct History {
    Daemon *daemon;
    Dice dice;
    int request;           /* the newest of the few that are going on */
    const char *more_args; /* members that some calls add to their arguments */
    const char *held_call;
    const char *approval;
    const char *grant;
    long allowed;
} History;

static int roll(History *history, uint64_t sides) {
    return (int)dice_below(&history->dice, sides);
}

static const char *random_call(History *history) {
    const char *tools[] = {"'tool':'pay'",    "'tool':'pay'",     "'tool':'mail'",
                           "'tool':'search'", "'tool':'search'",  "'tool':'fetch'",
                           "'tool':'rm'",     "'tool':'no name'", "'model':'m','risk':{'amount':3}"};
    const char *extras[] = {"",
                            "",
                            "",
                            "",
                            ",'labels':['web']",
                            ",'open_approval':false",
                            ",'approval_id':'ap_0'",
                            ",'options':{'require_approval':true}",
                            ",'options':{'max_calls_per_request':1,'max_cost_per_session':9}"};
    const char *agents[] = {"a1", "a1", "a1", "a2", "a2", "b"};
    int request = history->request - roll(history, 2);
    return formatted(
        "%s%s,'request_id':'r%d','session_id':'s%d','agent_id':'%s','args':{'n':%d,'sum':%d%s}",
        dice_pick(&history->dice, tools), dice_pick(&history->dice, extras), request, request / 3,
        dice_pick(&history->dice, agents), roll(history, 2), roll(history, 2) ? 20 : 60,
        history->more_args && roll(history, 2) ? formatted(",%s:%d", history->more_args, roll(history, 2))
                                               : "");
}

static void make_call(History *history, const char *call) {
    const Value *result = decide(history->daemon, "%s", call);
    if (member(result, "approval_id") && member(result, "requirement") && !strstr(call, "approval_id")) {
        history->held_call = call;
        history->approval = string_at(result, "approval_id");
    }
    if (!member(result, "code"))
        history->allowed = integer_at(result, "event_id");
}

/* It may well come too late, which is part of a real history. */
static void administer(History *history, const char *method, const char *params) {
    wire_request(history->daemon->admin, method, "%s", params);
    wire_receive(history->daemon->admin);
}

static void make_grant(History *history) {
    const char *terms[] = {"'tiers':['*'],'uses':2", "'tiers':['large'],'max_amount':70,'currency':'USD'",
                           "'tiers':['*'],'tools':['mail'],'ttl_ms':600000"};
    const char *scope = roll(history, 2) ? formatted("'request_id':'r%d'", history->request)
                                         : formatted("'session_id':'s%d'", history->request / 3);
    history->grant = string_at(
        ask(history->daemon->admin, "grant", "{%s,%s}", scope, dice_pick(&history->dice, terms)), "id");
}

static void take_step(History *history) {
    const char *answers[] = {"approve", "approve", "approve", "reject", "revoke"};
    int step = roll(history, 100);
    if (step < 12 && history->approval)
        administer(history, dice_pick(&history->dice, answers), formatted("{'id':'%s'}", history->approval));
    else if (step < 20 && history->approval)
        make_call(history, history->held_call);
    else if (step < 28 && history->approval)
        make_call(history, formatted("%s,'approval_id':'%s'", history->held_call, history->approval));
    else if (step < 34 && history->allowed)
        ask(history->daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':%d}", history->allowed,
            roll(history, 9));
    else if (step < 36)
        make_grant(history);
    else if (step < 37)
        administer(history, "revoke", formatted("{'id':'%s'}", history->grant ? history->grant : "gr_0"));
    else if (step < 41)
        administer(history, step == 37 ? "pause" : "resume", "{'agent_id':'a2'}");
    else if (step < 45)
        daemon_pass_time(history->daemon, roll(history, 4) ? "11m" : "2h");
    else if (step < 47)
        history->request++;
    else
        make_call(history, random_call(history));
}

static Daemon *record_mixed_history(uint64_t seed, const char *more_args) {
    History history = {DAEMON(.policy = MIXED_POLICY, .simulated = true), dice_seeded(seed), 1, more_args};
    for (int step = 0; step < 3000; step++) {
        take_step(&history);
        if (step == 1500)
            daemon_restart(history.daemon);
    }
    return history.daemon;
}

Test(policy_replay, a_mixed_history_under_its_own_policy_changes_nothing) {
    Daemon *daemon = record_mixed_history(5, NULL);
    const char *happenings[] = {"type = 'approval.used'",
                                "type = 'approval.expired'",
                                "type = 'approval.revoked'",
                                "type = 'approval.superseded'",
                                "type = 'grant.revoked'",
                                "decision = 'allow' AND grant_id NOT NULL",
                                "code = 'PAUSED'",
                                "code = 'APPROVAL_REJECTED'",
                                "code = 'MAX_CALLS_EXCEEDED'",
                                "json_extract(details, '$.settled')",
                                "rule = 'budget'",
                                "rule = 'loop'",
                                "rule = 'leak'",
                                "rule = 'max_cost_per_session'"};
    for (size_t i = 0; i < COUNT_OF(happenings); i++)
        require(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE %s", happenings[i]),
                "no event has %s", happenings[i]);
    assert_like(
        replay(daemon, MIXED_POLICY),
        "{'calls':%ld,'changed':0,'unknown':0,'partial':false,'shadow':[{'name':'trial','calls':%ld}]}",
        daemon_sql_integer(daemon, "SELECT count(decision) FROM audit"),
        daemon_sql_integer(daemon, "SELECT count(json_extract(details, '$.shadow')) FROM audit"));
    daemon_stop(daemon);
}

Test(policy_replay, nor_does_one_with_secrets_that_tell_calls_apart) {
    Daemon *daemon = record_mixed_history(6, "'password'");
    const Value *report = assert_like(replay(daemon, MIXED_POLICY), "{'changed':0}");
    cr_assert(integer_at(report, "unknown") > 0 &&
              integer_at(report, "unknown") < integer_at(report, "calls") / 10);
    daemon_stop(daemon);
}

Test(policy_replay, counts_windows_and_budgets_are_run_again) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]", .simulated = true);
    for (int hour = 0; hour < 2; hour++) {
        for (int i = 0; i < 3; i++)
            assert_allowed(daemon, "'tool':'search','args':{'q':'\\u202e%d'}", i);
        daemon_pass_time(daemon, "1h");
    }
    long paid = integer_at(assert_allowed(daemon, "'tool':'pay','args':{'sum':80}"), "event_id");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'amount':10}", paid);
    assert_allowed(daemon, "'tool':'pay','args':{'sum':90}");
    long over = integer_at(assert_allowed(daemon, "'tool':'pay','args':{'sum':1}"), "event_id");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    const char *policy =
        "tools: {pay: {amount_arg: sum}}\nlimits:\n- {name: rate, when: {tools: search}, max_calls: 2, "
        "window: 30m}\n"
        "- {name: budget, when: {tools: pay}, max_amount: 100, settle: true, then: approval}";
    assert_like(
        replay(daemon, policy),
        "{'calls':10,'changed':4,'changes':[{'was':'allow','would_be':'deny','cause':'rate','calls':2},"
        "{'would_be':'escalate','cause':'budget','examples':[{'id':%ld,'tool':'pay','request_id':'r'}]},"
        "{'was':'deny','would_be':'allow','cause':'TOOL_DENIED'}]}",
        over);
    const char *out = assert_status(replay_with(daemon, policy, STRINGS("--exit-code")), 1).out;
    assert_contains(out, "4 calls would change.");
    assert_contains(out, "allow -> deny: rate, 2 calls");
    assert_contains(out, "{\"q\":\"\\u202e2\"}");
    daemon_stop(daemon);
}

Test(policy_replay, only_a_hidden_argument_that_decides_is_unknown) {
    const char *rules = "rules:\n- {name: admin, when: {tools: [login, rm], args: {password: {equals: x}, "
                        "user: {equals: root}}}, then: deny}\n"
                        "- {name: text, when: {tools: write, args: {text: {contains: x}}}, then: deny}\n";
    Daemon *daemon = DAEMON(.policy = rules);
    assert_denied(daemon, "RULE_DENIED", "'tool':'login','args':{'user':'root','password':'x'}");
    assert_allowed(daemon, "'tool':'login','args':{'user':'guest','password':'x'}");
    assert_allowed(daemon, "'tool':'rm','args':{'user':'root','password':'y'}");
    assert_allowed(daemon, "'tool':'write','args':{'text':'%s'}", repeated("a", 20000));
    assert_allowed(daemon, "'tool':'pay','args':{'sum':5,'note':'%s'}", repeated("a", 20000));
    assert_like(replay(daemon, rules), "{'changed':0,'changes':[{'was':'deny','would_be':'unknown','cause':'"
                                       "admin'},{'was':'allow','cause':'admin'},{'cause':'text'}]}");
    assert_like(
        replay(daemon,
               formatted("%s- {name: never, when: {tools: rm}, then: deny}\ntools: {pay: {amount_arg: sum}}",
                         rules)),
        "{'changed':1,'unknown':3,'changes':[{'would_be':'deny','cause':'never'},{},{},{'cause':'(amount or "
        "currency)'}]}");
    daemon_stop(daemon);
}

Test(policy_replay, earlier_calls_leave_their_state_unless_it_is_fresh) {
    const char *policy = "max_calls_per_request: 1\nrequire_approval: mail\napprovals: {valid_for: 1d}";
    Daemon *daemon = DAEMON(.policy = policy, .simulated = true);
    assert_allowed(daemon, "'tool':'a'");
    approve(daemon, assert_held(daemon, "'tool':'mail'"));
    daemon_pass_time(daemon, "1h");
    const char *since =
        string_at(event_row(daemon, assert_denied(daemon, "MAX_CALLS_EXCEEDED", "'tool':'a'")), "time");
    assert_allowed(daemon, "'tool':'mail'");
    assert_like(json_parsed(replay_with(daemon, policy, STRINGS("--json", "--since", since)).out),
                "{'calls':2,'changes':[]}");
    assert_like(json_parsed(replay_with(daemon, policy, STRINGS("--json", "--since", since, "--fresh")).out),
                "{'calls':2,'partial':true,'changes':[{'would_be':'allow'},{'would_be':'unknown'}]}");
    assert_status(replay_with(daemon, policy, STRINGS("--fresh")), 2);
    daemon_stop(daemon);
}

Test(policy_replay, what_was_never_used_is_listed_and_the_store_is_untouched) {
    Daemon *daemon = DAEMON(.policy = "{}", .sqlite = true);
    assert_contains(replay_with(daemon, "{}", NULL).out, "no calls to replay");
    assert_allowed(daemon, "'tool':'a','agent_id':'x'");
    daemon_stop(daemon);
    Text before = file_read(daemon->database);
    const char *policy =
        "agents:\n  x:\n    permissions:\n    - resource: tool:a\n    - resource: tool:b\n"
        "rules: [{name: idle, when: {tools: b}, then: deny}]\nlimits: [{name: busy, max_calls: 9}]";
    assert_like(
        replay(daemon, policy),
        "{'unused':[{'kind':'permission','resource':'tool:b','line':5},{'kind':'rule','name':'idle'}]}");
    assert_contains(assert_status(replay_with(daemon, policy, STRINGS("--exit-code")), 0).out,
                    "line 5: permission of x on tool:b\nline 6: rule idle\n");
    cr_assert(text_equal(file_read(daemon->database), before));
}

Test(policy_replay, a_missing_store_is_not_made) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    assert_status(replay_with(daemon, "{}", NULL), 4);
    cr_assert_not(file_exists(daemon->database));
}
