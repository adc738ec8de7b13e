/* What a policy says of a call, apart from tests on its arguments. */
#include "proto/wire/limits.h"
#include "tests/unit/policy_fixture.h"

SUITE(policy_calls);

static const Policy *both_ways(const char *condition) {
    return policy_of("rules:\n- {name: when, when: %s, then: deny}\n- {name: unless, unless: %s, then: deny}",
                     condition, condition);
}

Test(policy_calls, names_restrict_in_any_case_and_permit_in_one) {
    const char *keys[] = {"tools", "agents", "users", "resources", "actions", "labels", "data_classes"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        Call call = call_of("t", NULL);
        Text label = TEXT("l");
        call.labels = (TextList){&label, 1};
        Text *fields[] = {&call.tool,   &call.agent_id, &call.user_id,        &call.resource,
                          &call.action, &label,         &call.risk.data_class};
        const Policy *policy = both_ways(formatted("{%s: [other, 'na*e']}", keys[i]));
        assert_string(clauses_met(policy, call), "unless");
        *fields[i] = TEXT("name");
        assert_string(clauses_met(policy, call), "when");
        *fields[i] = TEXT("NAME");
        assert_string(clauses_met(policy, call), "when unless");
    }
}

static const char *met_with(const char *condition, Risk risk) {
    Call call = call_of("t", NULL);
    call.risk = risk;
    return clauses_met(both_ways(condition), call);
}

Test(policy_calls, risk) {
    assert_string(met_with("{min_amount: 0.1}", (Risk){.amount = 100000}), "when");
    assert_string(met_with("{min_amount: 0.1}", (Risk){.amount = 99999}), "unless");
    assert_string(met_with("{amount_above: 0.1}", (Risk){.amount = 100000}), "unless");
    assert_string(met_with("{amount_above: 0.1}", (Risk){.amount = 100001}), "when");
    assert_string(met_with("{min_amount: 0}", (Risk){.amount = NO_AMOUNT}), "unless");
    assert_string(met_with("{currency: USD}", (Risk){.amount = 1, .currency = TEXT("usd")}), "when");
    assert_string(met_with("{currency: USD}", (Risk){.amount = 1, .currency = TEXT("EUR")}), "unless");
    assert_string(met_with("{currency: USD}", (Risk){.amount = 1}), "when unless");
    assert_string(met_with("{currency: USD}", (Risk){.amount = NO_AMOUNT}), "unless");
    assert_string(met_with("{irreversible: false}", (Risk){.irreversible = STATED_FALSE}), "when");
    assert_string(met_with("{irreversible: false}", (Risk){.irreversible = UNSTATED}), "unless");
}

Test(policy_calls, labels_are_wanted_only_when_they_matter) {
    const Policy *policy = policy_of("rules:\n- {name: a, when: {labels: web}, then: deny}\n"
                                     "- {name: b, unless: {labels: safe, tools: t}, then: deny}\n"
                                     "- {name: c, unless: {labels: safe, tools: u}, then: deny}");
    Call call = call_of("t", NULL);
    Candidates found =
        policy_candidates(policy, &call, &call.risk, files_new(&call, scratch_arena()), scratch_arena());
    cr_assert(found.count == 3 && found.items[0].needs_labels && found.items[1].needs_labels &&
              !found.items[2].needs_labels);
    assert_string(clauses_met(policy, call), "b c");
    call.labels = (TextList){(Text[]){TEXT("safe"), TEXT("web")}, 2};
    assert_string(clauses_met(policy, call), "a c");
}

Test(policy_calls, rules_come_before_limits_and_models_meet_only_their_own) {
    const Policy *policy =
        policy_of("limits:\n- {name: all, max_calls: 1}\n"
                  "- {name: model, when: {models: '*'}, unless: {models: small}, max_amount: 1}\n"
                  "rules:\n- {name: z, when: {tools: ['*g', big]}, then: deny}\n- {name: a, then: approval}");
    Call call = call_of("big", NULL);
    assert_string(clauses_met(policy, call), "z a all");
    call.is_model = true;
    assert_string(clauses_met(policy, call), "model");
    call.tool = TEXT("small");
    assert_string(clauses_met(policy, call), "");
    cr_assert(policy->clauses[3].settle);
}

static bool permits(const Policy *policy, const char *agent, uid_t uid, const char *action,
                    const char *resource) {
    Call call = {
        .agent_id = text_of(agent), .uid = uid, .action = text_of(action), .resource = text_of(resource)};
    return policy_permits(policy, &call);
}

Test(policy_calls, permissions) {
    const Policy *policy =
        policy_of("agents:\n  '*': {permissions: [{resource: 'doc:*', actions: read}]}\n"
                  "  billing: {os_users: [root, 7], permissions: [{resource: 'tool:pay'}]}\n"
                  "  ghost: {os_users: no-such-user-here}");
    cr_assert(permits(policy, "billing", 0, "execute", "tool:pay"));
    cr_assert(permits(policy, "billing", 7, "read", "doc:1"));
    cr_assert(permits(policy, "other", 8, "read", "doc:1"));
    cr_assert_not(permits(policy, "billing", 8, "read", "doc:1"));
    cr_assert_not(permits(policy, "billing", 7, "read", "tool:pay"));
    cr_assert_not(permits(policy, "Billing", 7, "execute", "tool:pay"));
    cr_assert_not(permits(policy, "other", 8, "read", "doc:a/../../b"));
    cr_assert_not(permits(policy, "ghost", 0, "read", "doc:1"));
    cr_assert_not(permits(policy, NULL, 0, "read", "doc:1"));
    cr_assert_not(permits(policy_of("agents: {}"), "a", 0, "read", "doc:1"));
    cr_assert(permits(policy_of("{}"), NULL, 0, "read", "doc:1"));
}

static Risk assessed(const char *args, TextList *leaves) {
    const Policy *policy = policy_of(
        "tools:\n  pay: {amount_arg: sum.0, currency_arg: in, irreversible: false, leaves: [a, b]}\n"
        "  '*': {amount_arg: x, currency: EUR, irreversible: true, leaves: [b, c]}\n"
        "  payroll: {data_class: staff}");
    Call call = call_of("PAY", args);
    call.risk =
        (Risk){.amount = 1, .currency = TEXT("GBP"), .data_class = TEXT("own"), .irreversible = STATED_TRUE};
    return policy_assess(policy, &call, scratch_arena(), leaves);
}

Test(policy_calls, tools_entries_merge_and_override_the_worker) {
    TextList leaves;
    Risk risk = assessed("{'sum':['12.50'],'in':'USD'}", &leaves);
    cr_assert(risk.amount == 12500000 && risk.irreversible == STATED_FALSE && !risk.unusable.data);
    assert_text(risk.currency, "USD");
    assert_text(risk.data_class, "own");
    assert_string(joined_texts(leaves, " "), "a b c");
    assert_text(assessed("{'sum':[1]}", &leaves).currency, "EUR");
}

Test(policy_calls, an_amount_or_currency_that_cannot_be_read_is_unusable) {
    const char *cases[][2] = {
        {NULL, "The amount in the argument 'sum.0' is missing"},
        {"{'sum':[null]}", "The amount in the argument 'sum.0' is missing"},
        {"{'sum':[-1]}", "The amount in the argument 'sum.0' is negative"},
        {"{'sum':[[1]]}", "The amount in the argument 'sum.0' is not a number"},
        {"{'sum':[1],'in':840}", "The argument 'in' is not a currency"},
        {"{'sum':[1],'in':'USD '}", "The argument 'in' is not a currency"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Risk risk = assessed(cases[i][0], &(TextList){0});
        assert_text(risk.unusable, cases[i][1]);
        cr_assert_eq(risk.amount, NO_AMOUNT);
    }
}
