/* The benchmark's latencies are only as true as this. */
#include "tests/bench/load/histogram.h"
#include "tests/support/suite.h"

SUITE(bench_histogram);

Test(bench_histogram, a_latency_of_any_size_reads_back_within_one_percent) {
    for (uint64_t nanos = 1; nanos < UINT64_MAX / 4; nanos += nanos / 3 + 1) {
        Histogram histogram = {0};
        histogram_add(&histogram, nanos);
        uint64_t read = histogram_quantile(&histogram, 0.5);
        require((read > nanos ? read - nanos : nanos - read) <= nanos / 100, "%lu as %lu", nanos, read);
    }
}

Test(bench_histogram, a_quantile_is_the_sample_of_that_rank) {
    Histogram histogram = {0};
    for (uint64_t i = 0; i < 1000; i++)
        histogram_add(&histogram, i < 500 ? 10 : i < 998 ? 20 : i < 999 ? 30 : 40);
    cr_assert_eq(histogram_quantile(&histogram, 0.5), 10);
    cr_assert_eq(histogram_quantile(&histogram, 0.99), 20);
    cr_assert_eq(histogram_quantile(&histogram, 0.999), 30);
    cr_assert_eq(histogram_quantile(&histogram, 1), 40);
}
