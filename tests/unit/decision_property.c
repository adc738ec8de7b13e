/* Random policies and histories, through the real methods, ledger and store, must agree with the plain model.
 */
#include "broker/methods/service.h"
#include "tests/support/dice.h"
#include "tests/support/suite.h"
#include "tests/support/values.h"
#include "tests/unit/decision_model.h"

#include <unistd.h>

SUITE(decision_property);

enum {
    HISTORIES = 12,
    STEPS = 1200,
    /* No multiple of this falls in the second by which a window may refuse too long. */
    TICK_SECONDS = 7,
};

typedef struct Trial {
    Dice dice;
    Model model;
    Service service;
    const char *approval_ids[MODEL_CAPACITY];
    Buffer codes; /* each that has come up */
} Trial;

static const char *const TOOL_NAMES[MODEL_TOOLS] = {"fetch", "mail", "pay", "remove"};

static int roll(Trial *trial, size_t bound) {
    return (int)dice_below(&trial->dice, bound);
}

static Ledger *open_ledger(Trial *trial) {
    ledger_begin_at(trial->service.ledger, (trial->model.now + 1800000000) * 1000);
    return trial->service.ledger;
}

static void change_policy(Trial *trial) {
    static const int MAX_CALLS[] = {0, 2, 30, 1000, 1000};
    ModelPolicy *p = &trial->model.policy;
    *p = (ModelPolicy){roll(trial, 2),
                       roll(trial, 2),
                       !roll(trial, 4),
                       roll(trial, 2),
                       dice_pick(&trial->dice, MAX_CALLS),
                       50 + roll(trial, 200)};
    CLEANUP(buffer_deinit) Buffer source = {0};
    buffer_format(
        &source,
        "deny: [%s]\nrequire_approval: [%s]\nmax_calls_per_request: %d\ntools: {fetch: {leaves: [web]}}\n"
        "approvals: {pending_for: %ds, valid_for: %ds}\n"
        "rules:\n- {name: large, when: {min_amount: %d}, then: approval}\n"
        "- {name: leak, when: {tools: mail, labels: web}, then: deny, shadow: %s}\n"
        "limits:\n- {name: spend, when: {tools: pay}, per: [agent], max_amount: %d, window: %ds, then: %s}\n",
        p->denies_remove ? "remove" : "other", p->mail_needs_approval ? "mail" : "other", p->max_calls,
        MODEL_PENDING_FOR, MODEL_VALID_FOR, MODEL_LARGE, p->denies_mail_after_fetch ? "false" : "true",
        p->max_spend, MODEL_WINDOW, p->overspending_asks ? "approval" : "deny");
    Fault fault;
    Policy *policy = policy_parse("policy", buffer_text(&source), &fault);
    cr_assert(policy, "%s", fault.message);
    ledger_adopt(open_ledger(trial), policy, &(Author){THE_BROKER});
}

/* The result, or NULL after a fault. */
static const Value *call(Trial *trial, const char *method, Value *params) {
    Ledger *ledger = open_ledger(trial);
    CLEANUP(buffer_deinit) Buffer out = {0};
    Rpc rpc = {.service = &trial->service, .role = ROLE_ADMIN};
    rpc.caller = (Caller){getpid(), geteuid(), process_id(getpid())};
    Value result;
    bool succeeded = service_call(&rpc, text_of(method), params, &out) &&
                     value_decode(buffer_text(&out), &ledger->arena, &result);
    const Value *kept = succeeded ? json_parsed(json_text(&result)) : NULL;
    arena_clear(&ledger->arena);
    return kept;
}

/* Half are retries of a call that was held, or no approval would ever be spent. */
static ModelCall random_call(Trial *trial) {
    static const int AMOUNTS[] = {-1, 0, 5, 40, 100};
    size_t approvals = trial->model.approval_count;
    ModelCall call = {roll(trial, MODEL_TOOLS), roll(trial, 3), roll(trial, 2), roll(trial, 3),
                      dice_pick(&trial->dice, AMOUNTS)};
    int recent = approvals ? (int)approvals - 1 - roll(trial, approvals < 6 ? approvals : 6) : -1;
    if (approvals && roll(trial, 2))
        call = trial->model.approvals[recent].call;
    if (!roll(trial, 8))
        call.request = roll(trial, 3);
    call.approval = roll(trial, 3) ? -1 : recent;
    return call;
}

static void check(Trial *trial) {
    ModelCall made = random_call(trial);
    const char *approval = made.approval < 0 ? "null" : formatted("'%s'", trial->approval_ids[made.approval]);
    const char *amount = made.amount < 0 ? "null" : formatted("%d", made.amount);
    const Value *result =
        call(trial, "check",
             json_value("[{'tool':'%s','request_id':'r%d','agent_id':'a%d','args':%d,'risk':{'amount':%s},'"
                        "approval_id':%s}]",
                        TOOL_NAMES[made.tool], made.request, made.agent, made.args, amount, approval));
    ModelAnswer expected = model_check(&trial->model, made);
    if (expected.count)
        assert_like(result, "{'decision':'allow','count':%d}", expected.count);
    else
        assert_like(result, "{'code':'%s'}", expected.code);
    if (expected.approval >= 0 && !trial->approval_ids[expected.approval])
        trial->approval_ids[expected.approval] = string_at(result, "approval_id");
    if (strcmp(expected.code, "APPROVAL_REQUIRED") == 0)
        assert_text(value_text(member(result, "approval_id")),
                    expected.approval < 0 ? NULL : trial->approval_ids[expected.approval]);
    if (!strstr(buffer_string(&trial->codes), expected.code))
        buffer_format(&trial->codes, "%s ", expected.code);
}

static void decide_approval(Trial *trial) {
    static const char *const VERBS[][2] = {{"approve", "approved"}, {"approve", "approved"},
                                           {"approve", "approved"}, {"approve", "approved"},
                                           {"reject", "rejected"},  {"revoke", "revoked"}};
    size_t count = trial->model.approval_count;
    if (!count)
        return;
    size_t index = count - 1 - (size_t)roll(trial, count < 4 ? count : 4);
    const char *const *verb = dice_pick(&trial->dice, VERBS);
    bool done = call(trial, verb[0], json_value("[{'id':'%s'}]", trial->approval_ids[index]));
    cr_assert_eq(done, model_decide(&trial->model, index, verb[1]), "%s of approval %zu", verb[0], index);
}

static void grant(Trial *trial) {
    static const struct {
        const char *patterns;
        unsigned tiers;
    } KINDS[] = {
        {"'*'", ~0U}, {"'large'", TIER_LARGE}, {"'sp*','require_approval'", TIER_SPEND | TIER_LISTED}};
    int request = roll(trial, 3), uses = 1 + roll(trial, 3), kind = roll(trial, COUNT_OF(KINDS));
    cr_assert(call(
        trial, "grant",
        json_value("[{'request_id':'r%d','uses':%d,'tiers':[%s]}]", request, uses, KINDS[kind].patterns)));
    model_grant(&trial->model, request, KINDS[kind].tiers, uses);
}

static void pause_or_resume(Trial *trial) {
    int agent = roll(trial, 2);
    bool *paused = &trial->model.agent_paused[agent];
    if (!*paused && roll(trial, 4))
        return;
    cr_assert(call(trial, *paused ? "resume" : "pause", json_value("[{'agent_id':'A%d'}]", agent)));
    *paused = !*paused;
}

static void pass_time(Trial *trial) {
    model_pass_time(&trial->model, TICK_SECONDS * (1 + roll(trial, 3)));
    if (roll(trial, 2))
        ledger_maintain(open_ledger(trial));
}

static void commit(Trial *trial) {
    Fault fault;
    cr_assert(ledger_commit(trial->service.ledger, &fault), "%s", fault.message);
    if (!roll(trial, 3))
        cache_clear(&trial->service.ledger->cache);
}

static void take_step(Trial *trial) {
    static const struct {
        int weight;
        void (*act)(Trial *);
    } ACTS[] = {{66, check}, {14, decide_approval}, {10, commit},      {5, pass_time},
                {2, grant},  {2, pause_or_resume},  {1, change_policy}};
    size_t act = 0;
    for (int left = roll(trial, 100); left >= ACTS[act].weight; act++)
        left -= ACTS[act].weight;
    ACTS[act].act(trial);
}

static void run_history(Trial *trial) {
    Fault fault;
    Store *store = store_open_scratch(&fault);
    cr_assert(store, "%s", fault.message);
    memset(&trial->model, 0, sizeof trial->model);
    memset(trial->approval_ids, 0, sizeof trial->approval_ids);
    trial->service.ledger = ledger_new(store, (LedgerSettings){0});
    change_policy(trial);
    for (int step = 0; step < STEPS; step++)
        take_step(trial);
    for (size_t i = 0; i < trial->model.approval_count; i++)
        assert_like(call(trial, "approvals", json_value("[{'id':'%s'}]", trial->approval_ids[i])),
                    "{'approvals':[{'status':'%s'}]}", trial->model.approvals[i].status);
    commit(trial);
    ledger_free(trial->service.ledger);
    store_close(store);
}

Test(decision_property, the_broker_agrees_with_the_model) {
    static Trial trial;
    trial.dice = dice_seeded(1);
    trial.service.agent_socket = "/nonexistent/agent.sock";
    for (int history = 0; history < HISTORIES; history++)
        run_history(&trial);

    const char *const outcomes[] = {"allow",
                                    "PAUSED",
                                    "TOOL_DENIED",
                                    "RISK_INVALID",
                                    "RULE_DENIED",
                                    "LIMIT_EXCEEDED",
                                    "APPROVAL_REQUIRED",
                                    "APPROVAL_MISMATCH",
                                    "APPROVAL_ALREADY_USED",
                                    "APPROVAL_REJECTED",
                                    "APPROVAL_EXPIRED",
                                    "APPROVAL_PENDING",
                                    "MAX_CALLS_EXCEEDED"};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        assert_contains(buffer_string(&trial.codes), outcomes[i]);
    buffer_deinit(&trial.codes);
}
