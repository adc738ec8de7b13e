#include "tests/bench/load/load.h"
#include "tests/bench/wire.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: bench-load [OPTION...] callwarden|echo|redis|opa SOCKET...\n"
    "Sends checks from one thread, and fails unless each is allowed. Prints calls a second and\n"
    "latencies in microseconds.\n\n"
    "  -c, --connections N  dealt among the sockets (64)\n"
    "  -p, --pipeline N     calls in flight on each connection (1, at most 128)\n"
    "  -t, --rate N         calls a second on each connection, at random moments (as many as it can)\n"
    "  -s, --seconds S      how long to measure (2)\n"
    "  -w, --warmup S       how long to run before that (0.3)\n"
    "  -n, --calls N        make exactly N calls instead, and measure them all\n"
    "  -i, --idle N         also hold N connections that stay silent after one call\n"
    "  -f, --finish         report an outcome after each allow\n"
    "  -r, --random-ids     request ids in no order (UUIDv4), not by time (UUIDv7)\n";

static const struct option known_options[] = {
    {"connections", required_argument, NULL, 'c'},
    {"pipeline", required_argument, NULL, 'p'},
    {"rate", required_argument, NULL, 't'},
    {"seconds", required_argument, NULL, 's'},
    {"warmup", required_argument, NULL, 'w'},
    {"calls", required_argument, NULL, 'n'},
    {"idle", required_argument, NULL, 'i'},
    {"finish", no_argument, NULL, 'f'},
    {"random-ids", no_argument, NULL, 'r'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static _Noreturn void exit_with_usage(int status) {
    fputs(usage, status ? stderr : stdout);
    exit(status);
}

static void take_option(LoadOptions *options, int letter) {
    switch (letter) {
    case 'c':
        options->connections = (size_t)number_argument(optarg);
        break;
    case 'p':
        options->pipeline = (size_t)number_argument(optarg);
        break;
    case 't':
        options->rate = number_argument(optarg);
        break;
    case 's':
        options->seconds = number_argument(optarg);
        break;
    case 'w':
        options->warmup_seconds = number_argument(optarg);
        break;
    case 'n':
        options->calls = (size_t)number_argument(optarg);
        break;
    case 'i':
        options->idle = (size_t)number_argument(optarg);
        break;
    case 'f':
        options->finish = true;
        break;
    case 'r':
        options->random_ids = true;
        break;
    default:
        exit_with_usage(letter == 'h' ? 0 : 2);
    }
}

static const Target *target_named(const char *name) {
    static const Target *const targets[] = {&callwarden_target, &echo_target, &redis_target, &opa_target};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i]->name, name) == 0)
            return targets[i];
    exit_with_usage(2);
}

static LoadOptions read_options(int argc, char **argv) {
    LoadOptions options = {.connections = 64, .pipeline = 1, .seconds = 2, .warmup_seconds = 0.3};
    for (int letter; (letter = getopt_long(argc, argv, "c:p:t:s:w:n:i:frh", known_options, NULL)) != -1;)
        take_option(&options, letter);
    if (argc - optind < 2 || !options.connections || !options.pipeline || options.pipeline > MAX_PIPELINE ||
        options.seconds <= 0)
        exit_with_usage(2);
    options.target = target_named(argv[optind]);
    options.sockets = argv + optind + 1;
    options.socket_count = (size_t)(argc - optind - 1);
    if (options.finish && !options.target->write_finish)
        errx(2, "%s stores nothing, so it has no --finish", options.target->name);
    return options;
}

static double micros_at(const LoadResult *result, double share) {
    return (double)histogram_quantile(&result->latency, share) / 1000;
}

int main(int argc, char **argv) {
    static LoadResult result;
    LoadOptions options = read_options(argc, argv);
    load_run(&options, &result);
    printf("calls=%" PRIu64 " rate=%.0f p50=%.1f p95=%.1f p99=%.1f p999=%.1f max=%.1f\n",
           result.latency.count, (double)result.latency.count / result.seconds, micros_at(&result, 0.5),
           micros_at(&result, 0.95), micros_at(&result, 0.99), micros_at(&result, 0.999),
           micros_at(&result, 1));
    return 0;
}
