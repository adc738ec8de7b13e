/*
 * bench-growth SOCKET CASE COUNT: the median time of a lone call, before and after the broker is given so
 * many things that do not concern it. The socket is the admin's, of a broker that runs setups/growth.yaml.
 */
#include "tests/bench/load/histogram.h"
#include "tests/bench/wire.h"

#include <err.h>
#include <stdio.h>

enum {
    WARM_UP_CALLS = 300,
    TIMED_CALLS = 1500,
};

#define SESSION "\"session_id\":\"timed\",\"request_id\":\"timed\""

static const char *socket_path;
static int admin;

static void add_pause(int number) {
    static const char *const FORMS[][2] = {{"session_id", ""}, {"agent_id", ""}, {"tool", "_*"}};
    const char *const *form = FORMS[(size_t)number % COUNT_OF(FORMS)];
    wire_ask(admin, "pause", "{\"%s\":\"other_%d%s\"}", form[0], number, form[1]);
}

static void add_watcher(int number) {
    int watcher = wire_connect(socket_path);
    if (number % 2)
        wire_ask(watcher, "watch", "{\"request_id\":\"other-%d\"}", number);
    else
        wire_ask(watcher, "watch", "{\"types\":[\"approval.*\",\"app%d.*\"]}", number);
}

static void add_grant(int number) {
    wire_ask(admin, "grant", "{\"session_id\":\"timed\",\"tiers\":[\"*\"],\"tools\":[\"other_%d\"]}", number);
}

static void add_label(int number) {
    wire_ask(admin, "check", "{" SESSION ",\"tool\":\"leaves_%d\"}", number);
}

static const struct {
    const char *name;
    void (*add)(int number);
    const char *tool; /* of the timed call */
} CASES[] = {
    {"pauses", add_pause, "search"},
    {"watchers", add_watcher, "search"},
    {"grants", add_grant, "pay"},
    {"labels", add_label, "send_email"},
};

static double median_micros(const char *tool) {
    CLEANUP(memory_release) Histogram *times = memory_new(sizeof *times);
    for (int i = -WARM_UP_CALLS; i < TIMED_CALLS; i++) {
        int64_t start = clock_nanos();
        const Value *result = wire_ask(admin, "check", "{" SESSION ",\"tool\":\"%s\"}", tool);
        if (!text_is(value_text(value_get(result, "decision")), "allow"))
            errx(1, "an answer is not an allow");
        if (i >= 0)
            histogram_add(times, (uint64_t)(clock_nanos() - start));
    }
    return (double)histogram_quantile(times, 0.5) / 1000;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 4 && i < COUNT_OF(CASES); i++) {
        if (strcmp(CASES[i].name, argv[2]) != 0)
            continue;
        admin = wire_connect(socket_path = argv[1]);
        wire_ask(admin, "grant", "{\"session_id\":\"timed\",\"tiers\":[\"*\"],\"tools\":[\"pay\"]}");
        printf("before=%.1f\n", median_micros(CASES[i].tool));
        for (int number = 0; number < (int)number_argument(argv[3]); number++)
            CASES[i].add(number);
        printf("after=%.1f\n", median_micros(CASES[i].tool));
        return 0;
    }
    errx(2, "usage: bench-growth SOCKET pauses|watchers|grants|labels COUNT");
}
