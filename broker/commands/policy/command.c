#include "broker/commands/policy/command.h"

#include "broker/commands/commands.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>

static void print_diagnostic(Text line) {
    CLEANUP(buffer_deinit) Buffer shown = {0};
    terminal_escape(&shown, line, 0);
    fprintf(stderr, "%s\n", buffer_string(&shown));
}

void print_packed(Group *map, Arena *arena) {
    group_end(map);
    Value value;
    value_decode(buffer_text(map->out), arena, &value);
    print_json(&value);
}

int report_file_fault(const Invocation *invocation, const Fault *fault) {
    if (invocation->json) {
        CLEANUP(buffer_deinit) Buffer packed = {0};
        Group map = group_begin_map(&packed);
        group_bool(&map, "ok", false);
        group_string(&map, "error", fault->message);
        print_packed(&map, invocation->arena);
    } else {
        print_diagnostic(text_of(fault->message));
    }
    return EXIT_DENIED;
}

const char *counted(int64_t count, const char *noun, Arena *arena) {
    return text_format(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s").data;
}

Ledger *rehearsal_new(Policy *policy, Fault *fault) {
    Store *store = store_open_scratch(fault);
    if (!store) {
        policy_free(policy);
        return NULL;
    }
    Ledger *ledger = ledger_new(store, (LedgerSettings){0});
    ledger_begin_at(ledger, 0);
    ledger_adopt(ledger, policy, &(Author){THE_BROKER});
    return ledger;
}

void rehearsal_advance(Ledger *ledger, Millis now) {
    ledger_begin_at(ledger, now);
    while (ledger->due <= ledger->now && !store_fault(ledger->store))
        ledger_maintain(ledger);
}

int report_scratch_fault(const Fault *fault) {
    print_error("the temporary file failed (TMPDIR says where it goes): %s", fault->message);
    return EXIT_COULD_NOT_ASK;
}

void rehearsal_release(Ledger **ledger) {
    Store *store = *ledger ? (*ledger)->store : NULL;
    ledger_free(*ledger);
    store_close(store);
}

static void describe(const Invocation *invocation, const Policy *policy, bool ok) {
    Arena *arena = invocation->arena;
    int64_t rules = 0;
    for (size_t i = 0; i < policy->clause_count; i++)
        rules += policy->clauses[i].kind == CLAUSE_RULE;
    int64_t limits = (int64_t)policy->clause_count - rules;
    if (invocation->json) {
        CLEANUP(buffer_deinit) Buffer packed = {0};
        Group map = group_begin_map(&packed);
        group_bool(&map, "ok", ok);
        group_integer(&map, "rules", rules);
        group_integer(&map, "limits", limits);
        pack_texts(group_key(&map, "warnings"), policy->warnings);
        print_packed(&map, arena);
        return;
    }
    for (size_t i = 0; i < policy->warnings.count; i++)
        print_diagnostic(policy->warnings.items[i]);
    print_coloured(policy->warnings.count ? COLOUR_YELLOW : COLOUR_GREEN, "%s is valid: %s, %s, %s.",
                   invocation->operands[0], counted(rules, "rule", arena), counted(limits, "limit", arena),
                   counted((int64_t)policy->warnings.count, "warning", arena));
}

static int run_check(const Invocation *invocation) {
    Fault fault;
    Policy *policy = policy_load(invocation->operands[0], &fault);
    if (!policy)
        return report_file_fault(invocation, &fault);
    bool ok = !policy->warnings.count || !option_given(invocation, "strict");
    describe(invocation, policy, ok);
    policy_free(policy);
    return ok ? EXIT_DONE : EXIT_DENIED;
}

static const Command POLICY_CHECK_COMMAND = {
    .name = "check",
    .operands = "FILE",
    .summary = "Find errors in a policy file, and what can never match",
    .details = "Exits with 1 if a broker would refuse the file.",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS({"strict", OPTION_FLAG, NULL, "Exit with 1 on a warning too"}),
    .run = run_check,
};

const Command POLICY_COMMAND = {
    .name = "policy",
    .summary = "Check, test, replay or suggest a policy file",
    .subcommands = (const Command *const[]){&POLICY_CHECK_COMMAND, &POLICY_TEST_COMMAND,
                                            &POLICY_REPLAY_COMMAND, &POLICY_SUGGEST_COMMAND, NULL},
};
