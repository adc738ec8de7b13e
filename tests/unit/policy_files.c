#include "tests/support/dice.h"
#include "tests/unit/policy_fixture.h"

#include <fnmatch.h>

SUITE(policy_files);

#define RULE(rest) "rules:\n- name: r\n  then: deny\n  " rest
#define TEST_ON_V(test) RULE("when: {args: {v: " test "}}")
#define LIMIT(rest) "limits:\n- name: l\n  " rest

static void assert_errors(const char *(*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_contains(policy_error(text_of(cases[i][0])), cases[i][1]);
}

Test(policy_files, every_setting_is_read) {
    const Policy *policy = policy_of(
        "allow: [a, b]\ndeny: c\nrequire_approval: [b]\nmax_calls_per_request: 0\n"
        "approvals: {pending_for: 1h30m}\nlimits:\n"
        "- {name: l, per: [tool, user], max_amount: 999999999999.000001, currency: USD, window: 2d,\n"
        "   then: approval, settle: true, shadow: true}\n"
        "rules:\n- name: r\n  then: deny\n  reason: >\n    Not\n    here\n");
    assert_string(joined_texts(policy->allow, " "), "a b");
    assert_string(joined_texts(policy->deny, " "), "c");
    cr_assert(policy->call_caps[0].maximum == 0 && policy->lines.require_approval == 3 &&
              !policy->lines.agents);
    cr_assert(policy->pending_for == 5400000 && policy->valid_for == 3600000);
    const Clause *rule = &policy->clauses[0], *limit = &policy->clauses[1];
    assert_text(rule->reason, "Not here");
    cr_assert(rule->kind == CLAUSE_RULE && rule->line == 10 && !rule->shadow);
    cr_assert(limit->kind == CLAUSE_MAX_AMOUNT && limit->line == 7 && limit->then == THEN_APPROVAL);
    cr_assert(limit->per == (1U << PER_TOOL | 1U << PER_USER) && limit->window == 172800000);
    cr_assert(limit->maximum == INT64_C(999999999999000001) && limit->settle && limit->shadow);
}

Test(policy_files, files_as_people_save_them_read_the_same) {
    const Text files[] = {
        TEXT("\ufeff# ours\r\n\r\nallow: x\r\ndeny: [no]\r\n"),
        TEXT("allow: x\rdeny:\r- no\r"),
        TEXT("%YAML 1.2\n---\nallow: x\ndeny: no\n...\n"),
        TEXT("{\n\t\"allow\":[\"x\"],\n\t\"deny\":[\"n\\u006f\"]\n}"),
        TEXT("\n\t{\t\"deny\"\t:\"no\"}\t\n"),
        TEXT("allow:\tx\t# why\n\t\n\t# note\ndeny: ['no', ]  \n \t"),
        TEXT("\xff\xfe"
             "d\0e\0n\0y\0:\0 \0n\0o\0\r\0\n\0"),
        TEXT("\xfe\xff\0d\0e\0n\0y\0:\0 \0n\0o"),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Fault fault = {0};
        Policy *policy = policy_parse("p", files[i], &fault);
        require(policy, "%zu: %s", i, fault.message);
        assert_string(joined_texts(policy->deny, " "), "no");
        assert_string(joined_texts(policy_of("%s", policy->source.data)->deny, " "), "no");
        policy_free(policy);
    }
}

Test(policy_files, text_in_brackets_may_start_with_a_question_mark_or_a_colon) {
    assert_string(joined_texts(policy_of("deny: [?x, ::1,:a, a?, a?b, a:b, '?x :y', \"x\", ?:z]")->deny, "|"),
                  "?x|::1|:a|a?|a?b|a:b|?x :y|x|?:z");
    assert_string(joined_texts(policy_of("{deny: ::1, \"allow\" :\"a\"}")->deny, "|"), "::1");
    const Policy *policy = policy_of(TEST_ON_V("{in: [?x, ::1]}"));
    assert_string(clauses_met(policy, call_of("t", "{'v':'?x'}")), "r");
    assert_string(clauses_met(policy, call_of("t", "{'v':'x'}")), "");
    assert_contains(policy_error(TEXT("deny: [fe80::]")), "in quotes");
    assert_contains(policy_error(TEXT(TEST_ON_V("{in: [? , a]}"))), "in quotes");
}

Test(policy_files, json_may_escape_any_character) {
    assert_text(policy_of("{\"deny\": \"\\ud83d\\uDE00 \\\\ud83d \\u00e9\\/\"}")->deny.items[0],
                "😀 \\ud83d é/");
    assert_text(policy_of("{deny: '\\ud83d\\ude00'}")->deny.items[0], "\\ud83d\\ude00");
}

Test(policy_files, traps_of_yaml_are_named) {
    const char *cases[][2] = {
        {"", "p:1: the file is empty"},
        {"# only this\n---\n", "p:1: the file is empty"},
        {"deny: a\n---\nallow: b", "p:2: a second document"},
        {"deny: a\n\ndeny: b", "p:3: the key \"deny\" is repeated: it is also on line 1"},
        {"deny: [*_delete]", "p:1: \"deny\" has an alias"},
        {"deny: [*.read]", "starts with * in quotes"},
        {"deny:\n- *", "starts with * in quotes"},
        {"deny: &a [b]", "p:1: \"deny\" has an anchor"},
        {"deny:\n- !admin", "p:2: \"deny\" has a tag"},
        {"deny:\n\t- a", "indent with spaces, not tabs"},
        {"deny: [a\nallow: b", "from line 1"},
        {"deny: [a]\n# caf\xe9", "p:2: this is not UTF-8"},
        {"deny: a\n\n\x1a", "p:3: control characters"},
        {"# old:\u2028allow: a", "p:1: an invisible line separator"},
        {"deny: [\u201crm\u201d]", "curly quote"},
        {"deny:\u00a0[a]", "no-break"},
        {"deny: \"a\\0\"", "\"deny\" has a control character"},
        {"deny: \"\\ud800\"", "write the character itself"},
        {"```yaml\ndeny: a\n```",
         "p:1: found character that cannot start any token: remove the Markdown fence"},
        {"// ours\n{\"deny\": \"a\"}", "p:1: a comment starts with #"},
        {RULE("when: {min_amount: 1,000}"), "write a number without commas"},
        {"rules: [{name: r, then: deny, reason: No, not here}]", "text that has a comma in quotes"},
        {TEST_ON_V("{matches: \"\\brm\\b\"}"), "p:4: \"matches\" has a control character"},
        {TEST_ON_V("{matches: \"\\d\"}"), "single quotes"},
        {RULE("when:\n    args:\n      v:\n        matches: |\n          ls\n"), "ends in a line break"},
        {"tools: {{a: b}: c}", "a key must be text"},
        {"<<: {deny: a}", "unknown key \"<<\""},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(policy_files, a_slip_is_named_with_its_line) {
    const char *cases[][2] = {
        {"deny: a\nrequire_aproval: b",
         "p:2: unknown key \"require_aproval\" in a policy: did you mean \"require_approval\"?"},
        {"maxCallsPerRequest: 1", "did you mean \"max_calls_per_request\"?"},
        {"approvals: {colour: red}", "expected pending_for, valid_for or vouched_by"},
        {"approvals: {valid_for:1h}", "put a space after the colon"},
        {"- deny", "p:1: a policy must be a map"},
        {"allow: []", "\"allow\" is empty"},
        {"deny:\n# - a", "p:1: \"deny\" must be text, but is empty"},
        {"deny:\n- a\n- {b: c}", "p:3: \"deny\" must be text, but is a map"},
        {"require_approval: true", "\"require_approval\" must be text (put it in quotes), but is true"},
        {"max_calls_per_request: '3'", "must be a whole number from 0 up, but is the text \"3\""},
        {"max_calls_per_request: -1", "must be a whole number"},
        {"max_calls_per_request: 1.5", "must be a whole number"},
        {"max_calls_per_request: 99999999999999999999", "fits 64 bits"},
        {"rules: {name: r}", "\"rules\" must be a list"},
        {"rules: [{name: r}]", "a rule needs \"then\""},
        {"rules: [{then: deny}]", "a rule needs \"name\""},
        {"rules: [{name: r, then: approve}]", "did you mean \"approval\"?"},
        {"rules: [{name: require_approval, then: deny}]", "is reserved"},
        {"limits: [{name: max_cost_per_session, max_calls: 1}]", "is reserved"},
        {RULE("\nlimits: [{name: r, max_calls: 1}]"),
         "p:5: the name \"r\" is used twice: it is also on line 2"},
        {RULE("shadow: yes"), "p:4: \"shadow\" must be true or false"},
        {RULE("unless: {}"), "p:4: \"unless\" is empty"},
        {RULE("unless:"), "\"unless\" has nothing"},
        {RULE("when: {tools: []}"), "\"tools\" is empty"},
        {RULE("when: {tool: a}"), "did you mean \"tools\"?"},
        {RULE("when: {models: a}"), "only be used in limits"},
        {RULE("when:\n    min_amount: 1,000"), "p:5: \"min_amount\" must be a plain number"},
        {RULE("when: {min_amount: .inf}"), "\"min_amount\" must be"},
        {RULE("when: {args: {a..b: {min: 1}}}"), "is not a path to an argument"},
        {RULE("when: {args: {'a[0]': {min: 1}}}"), "is not a path to an argument"},
        {TEST_ON_V("5"), "\"v\" must be a test"},
        {TEST_ON_V("{}"), "\"v\" is empty"},
        {TEST_ON_V("{equals: [a]}"), "\"in\" takes several"},
        {TEST_ON_V("{in: [a, null]}"), "\"in\" must be"},
        {TEST_ON_V("{min: x}"), "\"min\" must be a number"},
        {TEST_ON_V("{contains: ''}"), "\"contains\" has an empty text"},
        {TEST_ON_V("{matches: '(a'}"), "missing closing parenthesis"},
        {TEST_ON_V("{matches: '\\X+'}"), "\\X is not supported"},
        {TEST_ON_V("{under: src}"), "an absolute directory"},
        {TEST_ON_V("{under: /srv/*}"), "an absolute directory"},
        {LIMIT("per: agent"), "p:2: a limit needs \"max_calls\" or \"max_amount\""},
        {LIMIT("per: agents"), "p:3: \"per\" cannot be \"agents\": did you mean \"agent\"?"},
        {LIMIT("window: 60"), "\"window\" must be a length of time"},
        {LIMIT("window: 0s"), "\"window\" must be a length of time"},
        {LIMIT("max_calls: 1\n  max_amount: 1"), "p:4: \"max_amount\" and \"max_calls\""},
        {LIMIT("max_calls: 1\n  settle: true"), "\"settle\" needs \"max_amount\""},
        {"agents: {a: {os_users: []}}", "\"os_users\" is empty"},
        {"agents: {a: {permissions: [{actions: x}]}}", "a permission needs \"resource\""},
        {"tools: {a: {leaves: 'w*'}}", "without a *"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

static const char *many_rules(size_t count) {
    CLEANUP(buffer_deinit) Buffer file = {0};
    buffer_format(&file, "rules:\n");
    for (size_t i = 0; i < count; i++)
        buffer_format(&file, "- {name: r%zu, when: {tools: t%zu}, then: deny}\n", i, i);
    return formatted("%s", buffer_string(&file));
}

Test(policy_files, limits_of_size) {
    assert_string(clauses_met(policy_of("%s", many_rules(10000)), call_of("t9999", NULL)), "r9999");
    assert_contains(policy_error(text_of(many_rules(10001))), "p:10002: \"rules\" has more than 10000");
    const char *full = formatted("{}\n#%s", repeated("x", (4 << 20) - 4));
    policy_of("%s", full);
    assert_contains(policy_error(text_of(formatted("%sx", full))), "larger than 4 MiB");
    assert_contains(policy_error(text_of(repeated("[", 1 << 20))), "nested more than 40 deep");
}

Test(policy_files, a_file_that_cannot_be_read) {
    Fault fault;
    cr_assert_null(policy_load(formatted("%s/none", scratch_directory()), &fault));
    assert_contains(fault.message, "/none: No such file");
    cr_assert_null(policy_load(scratch_directory(), &fault));
    assert_contains(fault.message, "Is a directory");
}

Test(policy_files, what_can_never_match_is_warned_of) {
    const char *cases[][2] = {
        {"deny: a, b", "p:1: warning: \"a, b\" can never match: write several names as a list"},
        {"deny:\n- a\n- fs_?", "p:3: warning: \"fs_?\" can never match"},
        {"allow: [fs_x]\ndeny: ['fs_*']", "\"deny\" refuses it first"},
        {"allow: [send_email]\nrequire_approval: sendemail",
         "not in \"allow\": did you mean \"send_email\"?"},
        {RULE("when: {agents: 'a '}"), "p:4: warning: \"a \" starts or ends with a space"},
        {"agents: {}", "every call is refused"},
        {"agents: {a: {permissions: [{resource: pay}]}}", "starts with \"tool:\""},
        {"agents: {a: {os_users: no-such-user-here}}", "no OS user \"no-such-user-here\""},
        {RULE("when: {tools: pay, min_amount: 5}"), "p:2: warning: \"pay\" has no \"amount_arg\""},
        {RULE("when: {labels: wbe}\ntools: {a: {leaves: web}}"), "did you mean \"web\"?"},
        {TEST_ON_V("{min: 2, max: 1}"), "no number passes"},
        {TEST_ON_V("{host: 'https://a.test/'}"), "can never match a host"},
        {LIMIT("max_calls: 1\n  when: {tools: a, models: b}"), "no call has both"},
        {LIMIT("max_calls: 1\n  when: {models: b}\n  then: approval"), "so this limit denies"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(joined_texts(policy_of("%s", cases[i][0])->warnings, "\n"), cases[i][1]);
    cr_assert_eq(policy_of("deny: [%s]", repeated("a b,", 500))->warnings.count, 101);
}

Test(policy_files, a_damaged_file_loads_or_is_refused_with_a_line) {
    Text sound = file_read(SOURCE_DIR "/docs/examples/coding-agent.yaml");
    const char marks[] = "[]{}:,-*&!#'\"\n\t 0~?|";
    Dice dice = dice_seeded(4);
    for (int round = 0; round < 3000; round++) {
        CLEANUP(memory_release) char *file = text_duplicate(sound);
        for (uint64_t left = 1 + dice_below(&dice, 3); left; left--)
            file[dice_below(&dice, sound.size)] = dice_pick(&dice, marks);
        Fault fault = {0};
        Policy *policy = policy_parse("p", (Text){file, sound.size}, &fault);
        require(policy || !fnmatch("p:[1-9]*: ?*", fault.message, 0), "%s", fault.message);
        policy_free(policy);
    }
}
