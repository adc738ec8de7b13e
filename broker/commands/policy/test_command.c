/* `policy test`: runs cases through the ledger, on a scratch store and by a clock of their own. */
#include "broker/commands/policy/cases.h"
#include "broker/commands/policy/command.h"
#include "broker/ledger/approvals.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>

/*
 * 2026-01-01. The start is fixed, because the slices of a window depend on the time and a test's result must
 * not.
 */
#define START_OF_TESTS INT64_C(1767225600000)

enum {
    CALLS_IN_BATCH = 4096
};

typedef struct Trial {
    const Invocation *invocation;
    Ledger *ledger;
    int64_t calls;
    int64_t passed;
    int64_t failed;
    Group failures;
    Fault fault;
} Trial;

/* The verdict as an Expectation with every field set, ready to be compared. */
static Expectation outcome_of(const Verdict *verdict, Arena *arena) {
    return (Expectation){
        .decision = decision_name(code_decision(verdict->code)),
        .code = code_name(verdict->code),
        .rule = verdict->cause ? verdict->cause->clause->name : NO_TEXT,
        .tier = verdict->tiers.count ? verdict->tiers.items[0] : NO_TEXT,
        .shadow = verdict_shadows(verdict, arena),
    };
}

static bool has_all(TextList list, TextList wanted) {
    for (size_t i = 0; i < wanted.count; i++)
        if (!text_list_has(list, wanted.items[i]))
            return false;
    return true;
}

static bool is_met(Text expected, Text actual) {
    return !expected.data || text_equal(expected, actual);
}

static bool meets(const Expectation *actual, const Expectation *expected) {
    return is_met(expected->decision, actual->decision) && is_met(expected->code, actual->code) &&
           is_met(expected->rule, actual->rule) && is_met(expected->tier, actual->tier) &&
           (!expected->has_shadow ||
            (has_all(actual->shadow, expected->shadow) && has_all(expected->shadow, actual->shadow)));
}

static const char *in_words(const Expectation *outcome, Arena *arena) {
    const char *labels[] = {"", "", "rule ", "tier "};
    Text parts[] = {outcome->decision, outcome->code, outcome->rule, outcome->tier};
    CLEANUP(buffer_deinit) Buffer words = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].data)
            buffer_format(&words, "%s%s%.*s", words.size ? ", " : "", labels[i], TEXT_ARGS(parts[i]));
    if (outcome->has_shadow || outcome->shadow.count) {
        buffer_format(&words, "%sshadow ", words.size ? ", " : "");
        texts_to_json(&words, outcome->shadow);
    }
    return text_copy(arena, buffer_text(&words)).data;
}

/*
 * Acts out the approver's answer and the tool's outcome. Returns what could not be done, or an absent text.
 */
static Text follow_up(Ledger *ledger, const Case *tried, const Ruling *ruling) {
    const Verdict *verdict = &ruling->verdict;
    if (tried->answer) {
        if (!verdict->approval || verdict->approval->status != STATUS_PENDING)
            return TEXT("the call left no approval for the approver to decide");
        ledger_move_approval(ledger, verdict->approval, tried->answer, &(Author){THE_BROKER});
    }
    if (tried->observed.value) {
        if (verdict->code)
            return TEXT("a call that was refused cannot have a result");
        ValueReport result = tried->observed;
        result.event_id = ruling->event_id;
        /* As a worker would, it reports only what the policy asks for. */
        if (ruling->plan.observe.count)
            ledger_observe(ledger, &result);
    }
    if (tried->spent == NO_AMOUNT)
        return NO_TEXT;
    Finish finish = {.event_id = ruling->event_id, .ok = true, .amount = tried->spent, .caller = THE_BROKER};
    return ledger_finish(ledger, &finish) == NO_NUMBER
               ? TEXT("a call that was refused cannot have spent anything")
               : NO_TEXT;
}

/* Returns what went wrong, or an absent text. */
static Text try_call(Ledger *ledger, const Case *tried) {
    Arena *arena = &ledger->arena;
    Check check = tried->check;
    Ruling ruling = ledger_follow_plan(
        ledger, &check, plan_with_files(ledger->active->policy, &check.call, tried->files, arena));
    Expectation actual = outcome_of(&ruling.verdict, arena);
    if (meets(&actual, &tried->expected))
        return follow_up(ledger, tried, &ruling);
    Text reason = verdict_reason(&ruling.verdict, &ruling.plan, arena);
    Text provenance = verdict_provenance(&ruling.verdict, arena);
    if (provenance.data)
        reason = text_format(arena, "%.*s (%s)", TEXT_ARGS(reason), provenance.data);
    return text_format(arena, "expected %s; got %s%s%.*s", in_words(&tried->expected, arena),
                       in_words(&actual, arena), reason.data ? ": " : "", TEXT_ARGS(reason));
}

static void report_failure(Trial *trial, const Case *tried, int64_t call, Text problem) {
    Text name = text_or(tried->name, tried->check.call.tool);
    if (tried->times > 1)
        problem = text_format(&trial->ledger->arena, "call %" PRId64 " of %" PRId64 ": %s", call,
                              tried->times, problem.data);
    if (!trial->invocation->json)
        print_line("%s:%u: %.*s: %s", trial->invocation->operands[1], tried->line, TEXT_ARGS(name),
                   problem.data);
    Group failure = group_begin_map(group_item(&trial->failures));
    group_integer(&failure, "line", tried->line);
    group_text(&failure, "name", name);
    group_text(&failure, "problem", problem);
    group_end(&failure);
    trial->failed++;
}

static void try_case(Trial *trial, const Case *tried, Millis now) {
    Ledger *ledger = trial->ledger;
    if (!tried->times && tried->observed.value) {
        rehearsal_advance(ledger, now);
        ledger_observe(ledger, &tried->observed);
    }
    for (int64_t call = 1; call <= tried->times; call++) {
        if (++trial->calls % CALLS_IN_BATCH == 0 && !ledger_commit(ledger, &trial->fault))
            return;
        arena_clear(&ledger->arena);
        rehearsal_advance(ledger, now);
        Text problem = try_call(ledger, tried);
        if (problem.data) {
            report_failure(trial, tried, call, problem);
            return;
        }
    }
    trial->passed += tried->times > 0;
}

static int try_cases(const Invocation *invocation, Ledger *ledger, Cases cases) {
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Group result = group_begin_map(&packed);
    Trial trial = {invocation, ledger, .failures = group_begin_array(group_key(&result, "failures"))};
    Millis now = START_OF_TESTS;
    for (size_t i = 0; i < cases.count && !trial.fault.code; i++)
        try_case(&trial, &cases.items[i], now += cases.items[i].advance);
    if (trial.fault.code || !ledger_commit(ledger, &trial.fault))
        return report_scratch_fault(&trial.fault);

    group_end(&trial.failures);
    group_bool(&result, "ok", !trial.failed);
    group_integer(&result, "passed", trial.passed);
    group_integer(&result, "failed", trial.failed);
    if (invocation->json)
        print_packed(&result, invocation->arena);
    else if (trial.failed)
        print_coloured(COLOUR_RED, "%" PRId64 " of %s failed.", trial.failed,
                       counted(trial.passed + trial.failed, "case", invocation->arena));
    else
        print_coloured(COLOUR_GREEN, "%s passed.", counted(trial.passed, "case", invocation->arena));
    return trial.failed ? EXIT_DENIED : EXIT_DONE;
}

static int run(const Invocation *invocation) {
    Fault fault;
    Cases cases;
    Policy *policy = policy_load(invocation->operands[0], &fault);
    if (!policy || !cases_load(invocation->operands[1], invocation->arena, &cases, &fault)) {
        policy_free(policy);
        return report_file_fault(invocation, &fault);
    }
    CLEANUP(rehearsal_release) Ledger *ledger = rehearsal_new(policy, &fault);
    return ledger ? try_cases(invocation, ledger, cases) : report_scratch_fault(&fault);
}

const Command POLICY_TEST_COMMAND = {
    .name = "test",
    .operands = "FILE CASES",
    .summary = "Try a list of calls against a policy file",
    .details =
        "Decides the calls in order, as a new broker would, and exits with 1 if one gets another answer\n"
        "than it expects. It needs no broker. CASES is a YAML list:\n\n"
        "  - {tool: search, times: 3, expect: allow}\n"
        "  - {tool: search, expect: LIMIT_EXCEEDED}\n"
        "  - advance: 1h\n"
        "  - {tool: pay, agent_id: billing, args: {amount: 5000}, expect: {tier: large}, approver: approves}",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
