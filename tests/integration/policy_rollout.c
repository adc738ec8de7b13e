/* From traffic to a policy: shadow mode, `policy suggest`, and what `reload` and `pause` tell an operator. */
#include "tests/support/checks.h"

SUITE(policy_rollout);

#define STRICT                                                                                               \
    "deny: [rm]\nrequire_approval: [mail]\nmax_calls_per_request: {loop: 0}\n"                               \
    "limits: [{name: once, when: {tools: [pay]}, max_calls: 1}]\n"

Test(policy_rollout, shadow_mode_notes_what_the_policy_would_do_and_lets_it_through) {
    Daemon *daemon = DAEMON(.policy = STRICT, .flags = STRINGS("--shadow"));
    assert_like(assert_allowed(daemon, "'tool':'pay'"), "{'would':null}");
    const char *stopped[][2] = {{"rm", "TOOL_DENIED"},
                                {"mail", "APPROVAL_REQUIRED"},
                                {"loop", "MAX_CALLS_EXCEEDED"},
                                {"pay", "LIMIT_EXCEEDED"}};
    for (size_t i = 0; i < COUNT_OF(stopped); i++) {
        const Value *answer = assert_like(assert_allowed(daemon, "'tool':'%s'", stopped[i][0]),
                                          "{'would':{'code':'%s'}}", stopped[i][1]);
        assert_like(json_at(event_row(daemon, answer), "details"), "{'would':{'code':'%s'}}", stopped[i][1]);
    }
    assert_string(daemon_sql(daemon, "SELECT (SELECT count(*) FROM approvals), used FROM limit_usage"),
                  "0|2");
    assert_contains(daemon_command(daemon, "status").out, "*** SHADOW MODE");
    assert_contains(daemon_command(daemon, "policy", "replay", daemon->policy_file).out,
                    "4 calls would change");
    assert_contains(daemon_stop(daemon), "SHADOW MODE");

    daemon->options.flags = NULL;
    assert_denied(daemon_start(daemon), "LIMIT_EXCEEDED", "'tool':'pay'");
    assert_like(ask(daemon->admin, "status", "{}"), "{'shadow':false}");
    daemon_stop(daemon);
}

Test(policy_rollout, pauses_revocations_and_a_worker_s_own_options_hold_in_shadow_mode) {
    Daemon *daemon = DAEMON(.policy = STRICT, .flags = STRINGS("--shadow"));
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm','options':{'deny':['rm']}");
    approve(daemon, assert_held(daemon, "'tool':'mail','options':{'require_approval':true}"));
    assert_allowed(daemon, "'tool':'mail','options':{'require_approval':true}");
    ask(daemon->admin, "add_agent", "{'id':'gone','owner':'o','permissions':[]}");
    ask(daemon->admin, "revoke_agent", "{'id':'gone'}");
    assert_denied(daemon, "POLICY_AGENT_INACTIVE", "'tool':'rm','agent_id':'gone'");
    ask(daemon->admin, "pause", "{'all':true}");
    assert_denied(daemon, "PAUSED", "'tool':'rm'");
    daemon_stop(daemon);
}

#define PAY "'tool':'pay','agent_id':'billing','request_id':'new','risk':{'amount':%d,'currency':'%s'}"

/* Puts the suggestion in force, after checking that it would have changed no call. */
static const char *take_suggestion(Daemon *daemon, const char *const *words) {
    const char *policy = assert_status(daemon_command_with(daemon, words), 0).out;
    daemon_reload(daemon, policy);
    assert_status(daemon_command(daemon, "policy", "replay", daemon->policy_file, "--exit-code"), 0);
    return policy;
}

Test(policy_rollout, a_suggested_policy_allows_what_was_seen_with_a_margin_and_no_more) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]\ntools: {refund: {amount_arg: sum, currency: EUR}}");
    assert_status(daemon_command(daemon, "policy", "suggest"), 1);
    count_answers(daemon, 10, "'tool':'search','agent_id':'support'", "{}");
    count_answers(daemon, 30,
                  "'tool':'open','agent_id':'no: \\\"é\\\" #','action':'read','resource':'doc:team/%d'",
                  "{}");
    assert_allowed(daemon, "'tool':'Search','agent_id':'support','request_id':'other'");
    assert_allowed(daemon, "'tool':'refund','agent_id':'billing','args':{'sum':20}");
    assert_allowed(daemon, "'tool':'pay','agent_id':'billing','risk':{'amount':100,'currency':'USD'}");
    assert_allowed(daemon, "'tool':'pay','agent_id':'billing','risk':{'amount':9000,'currency':'jpy'}");
    assert_allowed(daemon, "'model':'large','risk':{'amount':0.002}");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm','agent_id':'support'");
    assert_contains(take_suggestion(daemon, STRINGS("policy", "suggest", "--since", "7d")), "\"doc:team/*\"");

    cr_assert_eq(count_answers(daemon, 9, "'tool':'search','agent_id':'support'", "{'decision':'allow'}"), 5);
    assert_denied(daemon, "TOOL_NOT_ALLOWED", "'tool':'rm','agent_id':'support'");
    assert_denied(daemon, "POLICY_NO_MATCHING_PERMISSION", "'tool':'pay','agent_id':'support'");
    assert_like(decide(daemon, PAY, 51, "USD"), "{'limit':{'used':100,'max':150}}");
    assert_denied(daemon, "LIMIT_EXCEEDED", PAY, 1, "GBP");
    assert_like(decide(daemon, "'tool':'refund','agent_id':'billing','args':{'sum':11}"),
                "{'limit':{'max':30}}");
    daemon_stop(daemon);
}

Test(policy_rollout, a_star_in_a_call_never_becomes_a_pattern) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'t','agent_id':'*','resource':'*'");
    assert_allowed(daemon, "'tool':'t','agent_id':'a\\n  b: {}'");
    assert_allowed(daemon, "'tool':'t','agent_id':'plain'");
    const char *policy = assert_status(daemon_command(daemon, "policy", "suggest"), 0).out;
    assert_contains(policy, "Left out: 2");
    daemon_reload(daemon, policy);
    assert_denied(daemon, "POLICY_NO_MATCHING_PERMISSION", "'tool':'t','agent_id':'anyone'");
    daemon_stop(daemon);
}

Test(policy_rollout, a_given_policy_loses_only_what_nobody_used) {
    const char *policies[][2] = {
        {"allow: [?x, search, ::1, open]\rdeny: [rm]\r", "allow: [search, open]\rdeny: [rm]\r"},
        {"allow:\r  - a\r  - '*'\r", "allow:\r  - '*'\r"},
        {"# é\nallow: [a, search, b, open, c] # tools\nagents:\n  idle:\n    permissions: # none\n    - "
         "resource: 'tool:a'\n"
         "      actions:\n        - x\n  # the busy one\n  busy:\n    permissions:\n      - {resource: "
         "'tool:a'} # gone\n"
         "      # kept\n      - resource: 'doc:*'\n        actions: [write, read, delete]\n      - resource: "
         "'tool:search'\n"
         "      - resource: z\nrules: [{name: r, when: {tools: [c]}, then: deny}]\n",
         "# é\nallow: [search, open] # tools\nagents:\n  idle:\n    permissions: [] # none\n"
         "  # the busy one\n  busy:\n    permissions:\n"
         "      # kept\n      - resource: 'doc:*'\n        actions: [read]\n      - resource: 'tool:search'\n"
         "rules: [{name: r, when: {tools: [c]}, then: deny}]\n"},
        {"{\"agents\": {\"*\": {\"permissions\": [{\"resource\": \"*\", \"actions\": \"*\"}, {\"resource\": "
         "\"x\"}, {\"resource\": \"y\"}]}}}",
         "{\"agents\": {\"*\": {\"permissions\": [{\"resource\": \"*\", \"actions\": \"*\"}]}}}"},
    };
    Daemon *daemon = DAEMON(.policy = "{}");
    assert_allowed(daemon, "'tool':'search','agent_id':'busy'");
    assert_allowed(daemon, "'tool':'open','agent_id':'busy','action':'read','resource':'doc:1'");
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        assert_string(take_suggestion(daemon, STRINGS("policy", "suggest",
                                                      file_write(daemon->policy_file, policies[i][0]))),
                      policies[i][1]);
    daemon_stop(daemon);
}

Test(policy_rollout, a_dry_run_says_what_would_change_and_a_reload_says_who_did_it) {
    Daemon *daemon = DAEMON(.policy = STRICT);
    assert_contains(daemon_command(daemon, "reload", "--dry-run").out, "Nothing would change.");
    file_write(daemon->policy_file, "deny: rm # the same\nallow: [pay]\nmax_calls_per_request: 1\n"
                                    "limits: [{name: day, max_calls: 1, window: 1d}]\n");
    assert_contains(assert_status(daemon_command(daemon, "reload", "--dry-run"), 0).out,
                    "  added    allow\n  added    limits: day\n  removed  limits: once\n  changed  "
                    "max_calls_per_request\n"
                    "  removed  require_approval\nThese limits would start from the stored calls: day\n");
    assert_allowed(daemon, "'tool':'other'");
    assert_status(daemon_command(daemon, "reload", "--by", "ops", "--note", "tighter"), 0);
    assert_denied(daemon, "TOOL_NOT_ALLOWED", "'tool':'other'");
    assert_string(
        daemon_sql(daemon, "SELECT actor, reason FROM audit WHERE type = 'policy.loaded' ORDER BY id"),
        "|\nops|tighter");
    assert_contains(daemon_log(daemon),
                    formatted("(%.12s)", string_at(ask(daemon->admin, "status", "{}"), "policy")));
    daemon_stop(daemon);
}

Test(policy_rollout, under_no_policy_a_reload_takes_up_a_file_that_was_written_since) {
    Daemon *daemon = DAEMON(.policy = "deny: [old]", .flags = STRINGS("--no-policy"));
    assert_contains(assert_status(daemon_command(daemon, "reload"), 0).err, "--no-policy");
    assert_allowed(daemon, "'tool':'old'");
    daemon_reload(daemon, "deny: [new]");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'new'");
    assert_contains(daemon_command(daemon, "status").out, "a restart drops the policy");
    daemon_stop(daemon);
}

Test(policy_rollout, a_pause_of_a_name_never_seen_is_made_with_a_hint) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'t','agent_id':'billing'");
    assert_contains(assert_status(daemon_command(daemon, "pause", "--agent", "biling"), 0).err,
                    "Did you mean billing?");
    assert_denied(daemon, "PAUSED", "'tool':'t','agent_id':'biling'");
    assert_string(assert_status(daemon_command(daemon, "pause", "--agent", "Bill*"), 0).err, "");
    daemon_stop(daemon);
}
