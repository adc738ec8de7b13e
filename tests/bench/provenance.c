/* bench-provenance SOCKET REQUESTS: the mean microseconds of each step of a request that reads 100 KB. */
#include "client/c/callwarden.h"
#include "tests/bench/wire.h"

#include <err.h>
#include <stdio.h>
#include <unistd.h>

enum {
    RESULT_BYTES = 100000
};

typedef enum Step {
    STEP_FETCH,
    STEP_OBSERVE,
    STEP_SEND,
    STEP_OTHER,
    STEP_COUNT,
} Step;

static const char *const STEP_NAMES[] = {"fetch", "observe", "send", "other"};

static void write_page(Buffer *page) {
    for (int line = 0; page->size < RESULT_BYTES; line++)
        buffer_format(page, "Room %d has a view of the harbour, and costs %d.50 a night: see shop.test/%d.\n",
                      line, 80 + line % 40, line);
    buffer_add_text(page, TEXT("Write to desk@shop.test."));
}

static bool take_step(callwarden_client *client, Step step, const char *request, const char *page) {
    if (step == STEP_OBSERVE) {
        int64_t call = callwarden_result_integer(callwarden_last_result(client), "event_id");
        return callwarden_observe(client,
                                  &(callwarden_observation){sizeof(callwarden_observation), "tool:fetch",
                                                            page, .request_id = request, .event_id = call});
    }
    return callwarden_check(client, CALLWARDEN_CALL(.tool = STEP_NAMES[step], .request_id = request,
                                                    .args_json = step == STEP_SEND
                                                                     ? "{\"to\":\"desk@shop.test\"}"
                                                                     : "{\"url\":\"https://shop.test\"}"));
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: bench-provenance SOCKET REQUESTS");
    close(wire_connect(argv[1])); /* waits for the broker to start */
    callwarden_client *client = callwarden_new(CALLWARDEN_OPTIONS(.socket = argv[1]));
    CLEANUP(buffer_deinit) Buffer page = {0};
    write_page(&page);
    int64_t nanos[STEP_COUNT] = {0}, requests = (int64_t)number_argument(argv[2]);
    for (int64_t i = 0; i < requests; i++) {
        char request[CALLWARDEN_ID_SIZE];
        callwarden_new_id(request);
        for (Step step = 0; step < STEP_COUNT; step++) {
            int64_t start = clock_nanos();
            if (!take_step(client, step, request, buffer_string(&page)))
                errx(1, "%s failed: %s", STEP_NAMES[step],
                     callwarden_result_json(callwarden_last_result(client)));
            nanos[step] += clock_nanos() - start;
        }
    }
    for (Step step = 0; step < STEP_COUNT; step++)
        printf("%s=%.1f\n", STEP_NAMES[step], (double)nanos[step] / 1000 / (double)requests);
    callwarden_free(client);
    return 0;
}
