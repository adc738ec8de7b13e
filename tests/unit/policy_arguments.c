#include "tests/unit/policy_fixture.h"

SUITE(policy_arguments);

/* Which of the two rules of judge() a call meets. */
#define HOLDS "when"
#define FAILS "unless"
#define UNCLEAR "when unless"

static const Policy *both_ways(const char *args) {
    return policy_of("rules:\n- {name: when, when: {args: %s}, then: deny}\n- {name: unless, unless: {args: "
                     "%s}, then: deny}",
                     args, args);
}

static void judge(const char *tests, const char *expected, const char *const *calls) {
    const Policy *policy = both_ways(tests);
    for (; *calls; calls++) {
        const char *met = clauses_met(policy, call_of("t", *calls));
        cr_assert_str_eq(met, expected, "%s on %.200s met <%s>, not <%s>", tests, *calls, met, expected);
    }
}

static void judge_values(const char *test, const char *expected, const char *const *values) {
    for (; *values; values++)
        judge(formatted("{v: %s}", test), expected, STRINGS(formatted("{'v':%s}", *values)));
}

Test(policy_arguments, equals_and_in) {
    judge_values("{equals: 5}", HOLDS, STRINGS("5", "5.0", "[5,[5]]"));
    judge_values("{equals: 5}", FAILS, STRINGS("6", "-5", "5.5", "null", "[]", "[null]"));
    judge_values("{equals: 5}", UNCLEAR, STRINGS("'5'", "true", "{}"));
    judge_values("{equals: 9007199254740993}", FAILS, STRINGS("9007199254740992"));
    judge_values("{equals: ''}", HOLDS, STRINGS("''"));
    judge_values("{equals: {b: 1, a: [x]}}", HOLDS, STRINGS("{'a':['x'],'b':1.0}"));
    judge_values("{in: [no, on, 010, 0x10, true]}", HOLDS, STRINGS("'no'", "'on'", "10", "16", "true"));
    judge_values("{in: [no, on, 010, 0x10, true]}", FAILS, STRINGS("'NO'", "8", "false"));
    judge_values("{in: prod}", HOLDS, STRINGS("'prod'"));
}

Test(policy_arguments, min_and_max) {
    judge_values("{min: -1, max: 0.1}", HOLDS, STRINGS("-1", "0.1", "'0.1'", "'-1.00'", "'000'"));
    judge_values("{min: -1, max: 0.1}", FAILS, STRINGS("-1.5", "0.11", "'1'", "1e300", "[-5,5]"));
    judge_values("{min: -1, max: 0.1}", UNCLEAR,
                 STRINGS("''", "' 0'", "'0e9'", "'0x1'", "'NaN'", "'0,1'", "'-'", "false"));
    judge_values("{max: 9007199254740992}", FAILS, STRINGS("9007199254740993", "'9007199254740993.0'"));
}

Test(policy_arguments, contains) {
    judge_values("{contains: ['Drop *', rm]}", HOLDS, STRINGS("'x DROP * y'", "'a\\u0000RM'"));
    judge_values("{contains: ['Drop *', rm]}", FAILS, STRINGS("'drop table'", "''"));
    judge_values("{contains: '5'}", UNCLEAR, STRINGS("5", "{'a':'5'}"));
}

Test(policy_arguments, matches) {
    judge_values("{matches: 'ls|ls -l'}", HOLDS, STRINGS("'ls'", "'ls -l'"));
    judge_values("{matches: '^ls$'}", FAILS, STRINGS("'ls\\n'", "'als'", "'ls; x'", "'LS'", "''"));
    judge_values("{matches: '(?i).*\\brm\\b.'}", HOLDS, STRINGS("'a\\nRM\\n'", "'rm€'"));
    judge_values("{matches: '(.)\\1'}", HOLDS, STRINGS("'aa'"));
    judge_values("{matches: '.*'}", UNCLEAR, STRINGS("5"));
}

Test(policy_arguments, any_spelling_of_a_name_restricts_and_all_must_permit) {
    const char *test = "{file.path: {equals: a}}";
    judge(test, HOLDS, STRINGS("{'file':{'path':'a','PATH':'a'},'File':{'Path':'a'}}"));
    judge(test, FAILS, STRINGS("{'file':{'Path':'b'}}", "{'file':{'paths':'a'}}"));
    judge(test, UNCLEAR,
          STRINGS("{'File':{'Path':'a'}}", "{'file':{'path':'a','Path':'b'}}",
                  "{'file':{'path':'b','Path':'a'}}", "{'file':{'path':'a'},'FILE':{'path':'b'}}",
                  "{'file':{'path':'a','Path':null}}", "{'file':[{'path':'a'},{'Path':'a'}]}"));
}

Test(policy_arguments, an_amount_or_currency_has_one_spelling) {
    const Policy *policy = policy_of("tools: {pay: {amount_arg: a.sum, currency_arg: unit, currency: USD}}");
    const char *unusable[] = {"{'a':{'sum':1,'Sum':900}}", "{'a':{'sum':1},'A':{'sum':900}}",
                              "{'A':{'sum':1}}", "{'a':{'sum':1},'Unit':'BTC'}",
                              "{'a':{'sum':1},'unit':'USD','UNIT':'BTC'}"};
    TextList leaves;
    for (size_t i = 0; i < COUNT_OF(unusable); i++) {
        Call call = call_of("pay", unusable[i]);
        cr_assert(policy_assess(policy, &call, scratch_arena(), &leaves).unusable.data, "%s", unusable[i]);
    }
    Call call = call_of("pay", "{'a':{'sum':1,'SUM':1}}");
    cr_assert_null(policy_assess(policy, &call, scratch_arena(), &leaves).unusable.data);
}

Test(policy_arguments, a_named_tool_without_its_amount_cannot_be_judged) {
    const Policy *policy =
        policy_of("rules:\n"
                  "- {name: named, when: {tools: [x, pay], min_amount: 9, currency: USD}, then: deny}\n"
                  "- {name: wild, when: {tools: 'p*', min_amount: 9}, then: deny}\n"
                  "- {name: any, when: {amount_above: 9}, then: deny}");
    assert_string(clauses_met(policy, call_of("Pay", NULL)), "named");
    assert_string(clauses_met(policy, call_of("ping", NULL)), "");
}

Test(policy_arguments, under_and_host) {
    judge_values("{under: [/a, /b/]}", HOLDS, STRINGS("'/b'", "['/a/x','/b/y']"));
    judge_values("{under: [/a, /b/]}", FAILS, STRINGS("'/a/../c'"));
    judge_values("{under: [/a, /b/]}", UNCLEAR, STRINGS("'a'", "7"));
    judge_values("{host: '*.A.test'}", HOLDS, STRINGS("'https://X.a.TEST.:1/'"));
    judge_values("{host: '*.A.test'}", FAILS, STRINGS("'https://a.test'", "'https://b.test/x.a.test'"));
    judge_values("{host: '*.A.test'}", UNCLEAR, STRINGS("'x.a.test'", "7"));
    judge_values("{host: 'https://a.test'}", FAILS, STRINGS("'https://a.test'"));
}

Test(policy_arguments, one_element_restricts_and_all_must_permit) {
    judge_values("{equals: a}", "when unless", STRINGS("['a','b']", "['b',['a']]", "['a',null]", "['a',[]]"));
    judge("{to.address: {equals: a}}", HOLDS,
          STRINGS("{'to':{'address':'a'}}", "{'to':[{'address':['a']}]}"));
    judge("{to.address: {equals: a}}", "when unless", STRINGS("{'to':[{'address':'a'},{}]}"));
}

Test(policy_arguments, paths) {
    judge("{argv.1: {equals: a}}", HOLDS, STRINGS("{'argv':['x','a']}", "{'argv':{'1':'a'}}"));
    judge("{argv.1: {equals: a}}", FAILS, STRINGS("{'argv':['a']}", "{'argv':null}", "{}", "null"));
    judge("{argv.1: {equals: a}}", UNCLEAR, STRINGS("{'argv':'x a'}", "'text'"));
    judge("{0: {equals: a}}", HOLDS, STRINGS("['a','b']"));
    judge("{a: {min: 1}, b: {min: 1}}", FAILS, STRINGS("{'a':1,'b':0}", "{'a':'x'}"));
    assert_string(clauses_met(both_ways("{a: {min: 1}}"), call_of("t", NULL)), FAILS);
}

Test(policy_arguments, ordinary_large_values_are_judged) {
    const char *page = formatted("'%s'", repeated("some words ", 20000));
    judge_values("{matches: '.*\\bsudo\\b.*'}", FAILS, STRINGS(page));
    judge_values("{contains: [sudo, passwd]}", FAILS, STRINGS(formatted("'%s'", repeated("word ", 800000))));
}

Test(policy_arguments, an_expression_that_costs_too_much_cannot_be_judged) {
    const char *short_run = formatted("'%s!'", repeated("a", 60)),
               *long_run = formatted("'%s!'", repeated("a", 200000));
    judge_values("{matches: '(a+)+'}", UNCLEAR, STRINGS(short_run));
    judge_values("{matches: '.*[a-z]+[0-9]'}", UNCLEAR, STRINGS(long_run));
    judge_values("{matches: '.*?a{60000}[0-9]'}", UNCLEAR, STRINGS(long_run));
    judge_values("{matches: '(a*)\\1*[0-9]'}", UNCLEAR, STRINGS(long_run));
}

Test(policy_arguments, used_up_work_blurs_only_arguments_and_shadows_use_it_last) {
    const Policy *policy =
        policy_of("rules:\n"
                  "- {name: shadow, when: {args: {v: {matches: '(a+)+'}}}, then: deny, shadow: true}\n"
                  "- {name: early, when: {args: {w: {equals: 1}}}, then: deny}\n"
                  "- {name: costly, when: {agents: x, args: {v: {matches: '(a+)+'}}}, then: deny}\n"
                  "- {name: late, when: {args: {w: {equals: 1}}}, then: deny}\n"
                  "- {name: other, when: {agents: y}, then: deny}\n");
    Call call = call_of("t", formatted("{'v':'%s!','w':2}", repeated("a", 60)));
    assert_string(clauses_met(policy, call), "shadow");
    call.agent_id = TEXT("x");
    assert_string(clauses_met(policy, call), "shadow costly late");
}
