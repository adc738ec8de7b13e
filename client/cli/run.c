#include "client/cli/call.h"
#include "client/cli/commands.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The same statuses as env(1) and the shells use. Every other status is the command's own. */
enum {
    RUN_COULD_NOT_ASK = 125,
    RUN_REFUSED = 126,
    RUN_NOT_FOUND = 127,
    RUN_SIGNALLED = 128
};

static void pack_argv(Buffer *out, char **program) {
    Group args = group_begin_map(out);
    Group argv = group_begin_array(group_key(&args, "argv"));
    for (; *program; program++)
        pack_text(group_item(&argv), text_of(*program));
    group_end(&argv);
    group_end(&args);
}

static _Noreturn void become(char **program, const sigset_t *mask) {
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(program[0], program);
    int error = errno;
    print_error("cannot run %s: %s", program[0], strerror(error));
    _exit(error == ENOENT ? RUN_NOT_FOUND : RUN_REFUSED);
}

/* Passes signals on, so that the command's end is reported however it comes. Returns its wait status. */
static int supervise(pid_t child, const sigset_t *signals) {
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        bool from_keyboard = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_keyboard)
            kill(child, number);
    }
    return status;
}

static int execute(char **program) {
    static const int HANDLED[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(HANDLED); i++)
        sigaddset(&signals, HANDLED[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = fork();
    if (child == 0)
        become(program, &before);
    if (child > 0)
        return supervise(child, &signals);
    print_error("cannot start %s: %s", program[0], strerror(errno));
    return W_EXITCODE(RUN_COULD_NOT_ASK, 0);
}

static const char *describe_end(Arena *arena, int status) {
    if (WIFSIGNALED(status))
        return text_format(arena, "ended by signal %d", WTERMSIG(status)).data;
    return status ? text_format(arena, "exit status %d", WEXITSTATUS(status)).data : NULL;
}

/* A shell stops its script at Ctrl-C only if the command died of it. */
static void die_of_interrupt(void) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static int execute_and_report(const Invocation *invocation, callwarden_client *client) {
    int64_t event_id = callwarden_result_integer(callwarden_last_result(client), "event_id");
    setenv("CALLWARDEN_REQUEST_ID", callwarden_request_id(client), true);
    if (!client_guard_descendants(client, getpid()))
        print_error("cannot keep the command from making admin changes: %s", strerror(errno));
    Millis started = clock_millis(CLOCK_MONOTONIC);
    int status = execute(invocation->program);
    if (!callwarden_finish(client, event_id,
                           CALLWARDEN_REPORT(.ok = status == 0,
                                             .error = describe_end(invocation->arena, status),
                                             .duration_ms = clock_millis(CLOCK_MONOTONIC) - started)))
        print_error("the command ran, but its outcome may not be on record: %s",
                    callwarden_result_message(callwarden_last_result(client)));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        die_of_interrupt();
    return WIFSIGNALED(status) ? RUN_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static int explain_refusal(const Invocation *invocation, const callwarden_result *result) {
    if (callwarden_result_outcome(result) == CALLWARDEN_FAILED) {
        print_failure(result);
        return RUN_COULD_NOT_ASK;
    }
    const char *advice = decision_advice(invocation, result);
    if (invocation->json)
        print_json(result_value(result));
    print_error("%s", decision_summary(invocation, result));
    if (advice)
        print_error("%s", advice);
    return RUN_REFUSED;
}

static int run(const Invocation *invocation) {
    CLEANUP(buffer_deinit) Buffer args = {0};
    pack_argv(&args, invocation->program);
    callwarden_call call = call_from_options(invocation);
    call.args_msgpack = args.data;
    call.args_msgpack_size = args.size;
    CLEANUP(worker_client_release) callwarden_client *client = worker_client_new(invocation);
    if (callwarden_check(client, &call))
        return execute_and_report(invocation, client);
    return explain_refusal(invocation, callwarden_last_result(client));
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "TOOL -- COMMAND...",
    .summary = "Run a command only if it is allowed, and record how it went",
    .details = "The policy sees the arguments {\"argv\": [COMMAND...]}, and the command inherits\n"
               "$CALLWARDEN_REQUEST_ID.\n"
               "Exit status: the command's; 125 could not ask, 126 refused, 127 no such command.",
    .min_operands = 1,
    .max_operands = 1,
    .shared_options = CALL_OPTIONS,
    .takes_program = true,
    .usage_status = RUN_COULD_NOT_ASK,
    .run = run,
};
