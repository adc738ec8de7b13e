#include "client/cli/call.h"
#include "client/cli/commands.h"
#include "client/cli/explain.h"
#include "client/cli/rows.h"
#include "proto/base/file.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <unistd.h>

/* JSON can be several times as long as the message that it becomes. */
enum {
    MAX_INPUT_BYTES = 8 * MAX_MESSAGE_BYTES
};

static bool read_input(Buffer *input, Fault *fault) {
    if (!file_load_from(STDIN_FILENO, input, MAX_INPUT_BYTES) && errno != EFBIG)
        return FAIL(fault, FAULT_INVALID_PARAMS, "cannot read standard input: %s", strerror(errno));
    if (text_starts_with(buffer_text(input), BYTE_ORDER_MARK))
        buffer_consume(input, BYTE_ORDER_MARK.size);
    return input->size <= MAX_INPUT_BYTES || FAIL(fault, FAULT_TOO_LARGE, "larger than 16 MiB");
}

static bool pack_args(const Invocation *invocation, Buffer *packed, Fault *fault) {
    Text json = text_of(option_text(invocation, "args"));
    CLEANUP(buffer_deinit) Buffer input = {0};
    Value args;
    if (!json.data)
        return true;
    if (text_is(json, "-")) {
        if (!read_input(&input, fault))
            return false;
        json = buffer_text(&input);
    }
    if (!value_from_json(json, invocation->arena, &args, fault))
        return false;
    pack_value(packed, &args);
    return true;
}

static void print_decision(const Invocation *invocation, const callwarden_result *result) {
    const Value *decision = result_value(result);
    bool dry_run = option_given(invocation, "dry-run");
    const char *advice = decision_advice(invocation, result);
    print_coloured(row_colour(decision), "%s%s", decision_summary(invocation, result),
                   dry_run                               ? " [dry run]"
                   : option_given(invocation, "prepare") ? " [prepared]"
                                                         : "");
    if (dry_run)
        print_explanation(value_get(decision, "explain"));
    else if (advice)
        print_line("%s", advice);
}

static int conclude(const Invocation *invocation, const callwarden_result *result) {
    callwarden_outcome outcome = callwarden_result_outcome(result);
    if (outcome == CALLWARDEN_FAILED)
        return print_failure(result);
    if (invocation->json)
        print_json(result_value(result));
    else
        print_decision(invocation, result);
    if (outcome == CALLWARDEN_ALLOWED)
        return EXIT_DONE;
    return outcome == CALLWARDEN_NEEDS_APPROVAL ? EXIT_NEEDS_APPROVAL : EXIT_DENIED;
}

static int check(const Invocation *invocation) {
    CLEANUP(buffer_deinit) Buffer args = {0};
    Fault fault;
    if (!pack_args(invocation, &args, &fault))
        return usage_error(invocation, "--args: %s", fault.message);
    callwarden_call call = call_from_options(invocation);
    call.args_msgpack = args.data;
    call.args_msgpack_size = args.size;
    call.dry_run = option_given(invocation, "dry-run");
    call.prepare = option_given(invocation, "prepare");
    if (call.dry_run && call.wait_ms)
        return usage_error(invocation, "--dry-run asks nobody, so there is nothing to --wait for");
    if (option_given(invocation, "model")) {
        call.model = call.tool;
        call.tool = NULL;
    }
    CLEANUP(worker_client_release) callwarden_client *client = worker_client_new(invocation);
    callwarden_check(client, &call);
    return conclude(invocation, callwarden_last_result(client));
}

const Command CHECK_COMMAND = {
    .name = "check",
    .operands = "TOOL",
    .summary = "Ask whether a tool may run",
    .details = "An allow is counted and charged, unless it is a dry run or prepared.\n"
               "Exit status: 0 allowed, 1 denied, 2 usage, 3 needs approval, 4 could not ask.",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(
        {"args", OPTION_TEXT, "JSON", "The tool's arguments; - reads them from standard input"},
        {"dry-run", OPTION_FLAG, NULL, "Explain the decision, and change nothing"},
        {"prepare", OPTION_FLAG, NULL, "Open an approval if it needs one, but spend and count nothing"},
        {"model", OPTION_FLAG, NULL, "TOOL names a model, and --amount is its estimated cost"}),
    .shared_options = CALL_OPTIONS,
    .run = check,
};
