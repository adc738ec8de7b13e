/* Latencies in nanoseconds, kept to within 1%. A zeroed Histogram is empty. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION_BITS = 7,
    HISTOGRAM_BUCKETS = 64 << HISTOGRAM_PRECISION_BITS,
};

typedef struct Histogram {
    uint64_t count;
    uint64_t buckets[HISTOGRAM_BUCKETS];
} Histogram;

void histogram_add(Histogram *histogram, uint64_t nanos);
/* The least latency that this share of the samples, up to 1, does not exceed. */
uint64_t histogram_quantile(const Histogram *histogram, double share);
