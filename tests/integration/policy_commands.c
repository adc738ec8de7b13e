/* `policy check` and `policy test`, and the examples of the manual. */
#include "tests/support/checks.h"

SUITE(policy_commands);

static const char COMMAND[] = CALLWARDEN;
#define POLICY(...) RUN(COMMAND, "policy", __VA_ARGS__)

static const char *saved(const char *name, const char *content) {
    return file_write(formatted("%s/%s", scratch_directory(), name), content);
}

static Outcome run_cases(const char *policy, const char *cases) {
    return POLICY("test", saved("p.yaml", policy), saved("cases.yaml", cases));
}

Test(policy_commands, check_names_the_line_and_the_key) {
    const char *file = saved("p.yaml", "deny: [a]\n\n\"alow\\e\": [b]\n");
    Outcome outcome = assert_status(POLICY("check", file), 1);
    assert_string(
        outcome.err,
        formatted("%s:3: unknown key \"alow\\u001b\" in a policy: did you mean \"allow\"?\n", file));
    outcome = assert_status(POLICY("check", file, "--json"), 1);
    assert_contains(string_at(assert_like(json_parsed(outcome.out), "{'ok':false}"), "error"),
                    ":3: unknown key");
    assert_contains(assert_status(POLICY("check", formatted("%s.x", file)), 1).err, "No such file");
}

Test(policy_commands, a_warning_fails_only_a_strict_check) {
    const char *file = saved("p.yaml", "deny: a, b\nlimits: [{name: l, max_calls: 1}]\n");
    Outcome outcome = assert_status(POLICY("check", file), 0);
    assert_contains(outcome.err, "p.yaml:1: warning: ");
    assert_contains(outcome.out, "is valid: 0 rules, 1 limit, 1 warning.");
    outcome = assert_status(POLICY("check", file, "--strict", "--json"), 1);
    cr_assert_eq(
        value_count(member(assert_like(json_parsed(outcome.out), "{'ok':false,'limits':1}"), "warnings")), 1);
}

Test(policy_commands, the_example_policies_pass_their_cases) {
    const char *names[] = {"refund-agent", "orchestrator", "coding-agent", "mail-assistant"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *stem = formatted(SOURCE_DIR "/docs/examples/%s", names[i]),
                   *policy = formatted("%s.yaml", stem);
        assert_status(POLICY("check", "--strict", policy), 0);
        assert_contains(assert_status(POLICY("test", policy, formatted("%s.cases.yaml", stem)), 0).out,
                        "cases passed");
    }
}

Test(policy_commands, the_examples_in_the_manual_hold) {
    const char *first = NULL;
    int policies = 0, case_lists = 0;
    for (const char *at = file_read(SOURCE_DIR "/docs/policy.md").data; (at = strstr(at, "```yaml\n"));) {
        at += strlen("```yaml\n");
        const char *block = formatted("%.*s", (int)(strstr(at, "```") - at), at);
        first = first ? first : block;
        ++*(block[0] == '-' ? &case_lists : &policies);
        assert_status(block[0] == '-' ? run_cases(first, block)
                                      : POLICY("check", "--strict", saved("p.yaml", block)),
                      0);
    }
    cr_assert(policies > 1 && case_lists > 0);
}

Test(policy_commands, a_failed_case_says_what_came_instead) {
    const char *policy =
        saved("p.yaml",
              "rules: [{name: r, when: {tools: b}, then: deny, reason: Not b}]\nmax_calls_per_request: 2");
    const char *cases =
        saved("cases.yaml", "- {tool: a, times: 3, expect: allow}\n"
                            "- {name: second, tool: b, expect: {decision: deny, rule: other}}\n"
                            "- {tool: c, expect: allow, approver: approves}\n"
                            "- {tool: b, expect: deny, spent: 1}\n"
                            "- {tool: b, expect: RULE_DENIED}\n");
    const char *out = assert_status(POLICY("test", policy, cases), 1).out;
    assert_contains(out, "cases.yaml:1: a: call 3 of 3: expected allow; got deny, MAX_CALLS_EXCEEDED");
    assert_contains(out,
                    "cases.yaml:2: second: expected deny, rule other; got deny, RULE_DENIED, rule r: Not b");
    assert_contains(out, "cases.yaml:3: c: the call left no approval");
    assert_contains(out, "cases.yaml:4: b: a call that was refused");
    assert_contains(out, "4 of 5 cases failed.");
    out = assert_status(POLICY("test", policy, cases, "--json"), 1).out;
    assert_like(json_parsed(out),
                "{'ok':false,'passed':1,'failed':4,'failures':[{'line':1},{'name':'second'},{},{}]}");
}

Test(policy_commands, cases_can_say_who_calls_what_is_shadowed_and_when) {
    const char *policy =
        "agents: {'7': {os_users: root, permissions: [{resource: '*'}]}}\nrequire_approval: pay\n"
        "limits: [{name: trial, when: {tools: a}, max_calls: 5000, shadow: true}]";
    assert_status(run_cases(policy,
                            "- {tool: a, agent_id: 7, expect: POLICY_NO_MATCHING_PERMISSION}\n"
                            "- {tool: a, agent_id: 7, os_user: root, times: 5000, expect: {shadow: []}}\n"
                            "- {tool: a, agent_id: 7, os_user: 0, expect: {decision: allow, shadow: trial}}\n"
                            "- {tool: a, agent_id: 7, os_user: 0, options: {deny: a}, expect: TOOL_DENIED}\n"
                            "- {tool: pay, agent_id: 7, os_user: 0, expect: escalate, approver: approves}\n"
                            "- {advance: 61m, tool: pay, agent_id: 7, os_user: 0, expect: escalate}\n"),
                  0);
    assert_status(
        run_cases("rules: [{name: r, then: deny, shadow: true}]", "- {tool: a, expect: {shadow: []}}"), 1);
}

Test(policy_commands, a_slip_in_the_cases_is_named_before_any_runs) {
    const char *cases[][2] = {
        {"[]", "cases.yaml:1: the file has no call"},
        {"- advance: 1h", "no call"},
        {"tool: a", "must be a list"},
        {"- {tool: a, expect: deny}\n- {tool: a}", "cases.yaml:2: a case needs \"expect\""},
        {"- {tool: a, expect: allowed}", "did you mean \"allow\"?"},
        {"- {tool: a, expect: {code: RULE_DENY}}", "did you mean \"RULE_DENIED\"?"},
        {"- {tool: a, expect: {}}", "\"expect\" is empty"},
        {"- {tool: a, agent: b, expect: allow}", "did you mean \"agent_id\"?"},
        {"- {tool: a, risk: {amuont: 1}, expect: allow}", "risk.amuont"},
        {"- {expect: allow}", "is required"},
        {"- {tool: a, times: 0, expect: allow}", "\"times\" must be from 1"},
        {"- advance: 36500d\n- advance: 1s", "100 years"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = assert_status(run_cases("{}", cases[i][0]), 1);
        assert_contains(outcome.err, cases[i][1]);
        assert_string(outcome.out, "");
    }
}
