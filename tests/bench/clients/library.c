/* bench-client [--check-only] SOCKET CALLS: the mean microseconds of a guarded call through libcallwarden. */
#include "client/c/callwarden.h"
#include "tests/bench/load/workload.h"
#include "tests/bench/wire.h"

#include <err.h>
#include <stdio.h>

static bool do_nothing(void *context, callwarden_report *report) {
    (void)context;
    (void)report;
    return true;
}

static void make_calls(callwarden_client *client, size_t calls, bool check_only) {
    char request[CALLWARDEN_ID_SIZE];
    const callwarden_call *call = CALLWARDEN_CALL(.tool = CALL_TOOL, .request_id = request,
                                                  .agent_id = CALL_AGENT, .args_json = CALL_ARGS);
    for (size_t i = 0; i < calls; i++) {
        if (i % CALLS_PER_REQUEST == 0)
            callwarden_new_id(request);
        if (!(check_only ? callwarden_check(client, call) : callwarden_guard(client, call, do_nothing, NULL)))
            errx(1, "a call was not allowed: %s", callwarden_result_json(callwarden_last_result(client)));
    }
}

int main(int argc, char **argv) {
    bool check_only = argc == 4 && strcmp(argv[1], "--check-only") == 0;
    if (argc != 3 + check_only)
        errx(2, "usage: bench-client [--check-only] SOCKET CALLS");
    callwarden_client *client = callwarden_new(CALLWARDEN_OPTIONS(.socket = argv[argc - 2]));
    size_t calls = (size_t)number_argument(argv[argc - 1]);
    make_calls(client, calls / 10, check_only);
    int64_t start = clock_nanos();
    make_calls(client, calls, check_only);
    printf("%.1f\n", (double)(clock_nanos() - start) / 1000 / (double)calls);
    callwarden_free(client);
    return 0;
}
