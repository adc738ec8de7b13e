#include "tests/bench/load/histogram.h"

/* A bucket is a number's leading bits, and how far they were shifted. */
static unsigned bucket_of(uint64_t nanos) {
    unsigned width = 64 - (unsigned)__builtin_clzll(nanos | 1);
    unsigned shift = width > HISTOGRAM_PRECISION_BITS ? width - HISTOGRAM_PRECISION_BITS : 0;
    return shift << HISTOGRAM_PRECISION_BITS | (unsigned)(nanos >> shift);
}

static uint64_t middle_of(unsigned bucket) {
    unsigned shift = bucket >> HISTOGRAM_PRECISION_BITS;
    uint64_t leading = bucket & ((1U << HISTOGRAM_PRECISION_BITS) - 1);
    return (leading << shift) + (UINT64_C(1) << shift) / 2;
}

void histogram_add(Histogram *histogram, uint64_t nanos) {
    histogram->buckets[bucket_of(nanos)]++;
    histogram->count++;
}

uint64_t histogram_quantile(const Histogram *histogram, double share) {
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen && (double)seen >= share * (double)histogram->count)
            return middle_of(bucket);
    }
    return 0;
}
