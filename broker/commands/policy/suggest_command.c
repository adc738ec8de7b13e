#include "broker/commands/location.h"
#include "broker/commands/policy/command.h"
#include "broker/commands/policy/suggest.h"
#include "proto/cli/terminal.h"

enum {
    DEFAULT_MARGIN = 50,
    MAX_MARGIN = 10000,
};

/* NULL if there is none, or this version cannot read it. */
static Policy *last_loaded_policy(Store *history, Arena *arena) {
    Fault fault;
    Text source = store_last_policy_text(history, arena);
    return source.data ? policy_parse("the last policy", source, &fault) : NULL;
}

static int present(const Invocation *invocation, Text yaml) {
    Fault fault;
    Policy *policy = policy_parse("suggestion", yaml, &fault);
    if (!policy) {
        print_error("these calls do not fit in one policy; try a shorter --since (%s)", fault.message);
        return EXIT_DENIED;
    }
    policy_free(policy);
    if (invocation->json) {
        CLEANUP(buffer_deinit) Buffer packed = {0};
        Group map = group_begin_map(&packed);
        group_text(&map, "policy", yaml);
        print_packed(&map, invocation->arena);
    } else {
        fwrite(yaml.data, 1, yaml.size, stdout);
    }
    return EXIT_DONE;
}

static int suggest(const Invocation *invocation, Store *history, const Policy *given) {
    store_begin_reading(history);
    Suggestion suggestion = {history, store_last_event_before(history, option_number(invocation, "since", 0)),
                             option_number(invocation, "margin", DEFAULT_MARGIN), invocation->arena};
    Policy *current = given ? NULL : last_loaded_policy(history, invocation->arena);
    Fault fault = {0};
    bool saw_calls =
        given ? suggest_trimmed(&suggestion, given, &fault) : suggest_from_traffic(&suggestion, current);
    policy_free(current);
    CLEANUP(buffer_deinit) Buffer yaml = suggestion.yaml;
    if (store_fault(history))
        return report_store_fault(store_fault(history));
    if (fault.code)
        return report_file_fault(invocation, &fault);
    if (saw_calls)
        return present(invocation, buffer_text(&yaml));
    print_error("no call has been allowed%s, so there is nothing to go by: run your agents under "
                "'callwarden serve --shadow' first",
                option_given(invocation, "since") ? " in that time" : "");
    return EXIT_DENIED;
}

static int run(const Invocation *invocation) {
    if (option_number(invocation, "margin", 0) > MAX_MARGIN)
        return usage_error(invocation, "--margin can be at most %d", MAX_MARGIN);
    if (invocation->operand_count && option_given(invocation, "margin"))
        return usage_error(invocation, "--margin is for a new policy: the limits in FILE stay as they are");
    Fault fault;
    Policy *given = invocation->operand_count ? policy_load(invocation->operands[0], &fault) : NULL;
    if (invocation->operand_count && !given)
        return report_file_fault(invocation, &fault);
    CLEANUP(store_release) Store *history = location_open(invocation, STORE_READ, &fault);
    int status = history ? suggest(invocation, history, given) : report_store_fault(&fault);
    policy_free(given);
    return status;
}

const Command POLICY_SUGGEST_COMMAND = {
    .name = "suggest",
    .operands = "[FILE]",
    .summary = "Print a policy that allows the stored calls and little else",
    .details = "With FILE, prints that policy less the permissions that no call used.\n"
               "It only reads the store, with or without a running broker.",
    .max_operands = 1,
    .options = OPTIONS(
        {"since", OPTION_TIME, "WHEN", "Go only by the calls from then on: a time, or a span such as 7d"},
        {"margin", OPTION_NUMBER, "PERCENT", "How far above the busiest moment to set limits (50)"}),
    .shared_options = LOCATION_OPTIONS,
    .run = run,
};
