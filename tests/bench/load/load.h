/*
 * Each connection sends its next call when one of its own is answered. With a rate it sends at random moments
 * instead, as separate users would, and a call's time counts from when it was due.
 */
#pragma once

#include "tests/bench/load/histogram.h"
#include "tests/bench/load/target.h"

enum {
    /* Calls are sent with blocking writes, so those in flight must fit the socket's buffer. */
    MAX_PIPELINE = 128
};

typedef struct LoadOptions {
    const Target *target;
    char **sockets; /* connections are dealt among them */
    size_t socket_count;
    size_t connections;
    size_t pipeline; /* calls in flight on each connection */
    size_t idle;     /* further connections, which make one call and then stay silent */
    size_t calls;    /* if not 0, make exactly so many, and ignore the two times */
    double rate;     /* if not 0, calls a second on each connection */
    double warmup_seconds;
    double seconds;
    bool finish;
    bool random_ids;
} LoadOptions;

typedef struct LoadResult {
    double seconds;
    Histogram latency;
} LoadResult;

/* Ends the program if any answer is not an allow. */
void load_run(const LoadOptions *options, LoadResult *result);
