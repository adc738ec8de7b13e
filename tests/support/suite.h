/* What every Criterion file starts from. */
#pragma once

#include "proto/base/text.h"

#include <criterion/criterion.h>

/* One timeout for all: Criterion loses timeouts that differ when it runs tests in parallel. */
#define SUITE(...) TestSuite(__VA_ARGS__, .timeout = 120)

#define assert_text(actual, expected) assert_text_at(actual, expected, __FILE__, __LINE__)
#define assert_contains(whole, part) assert_contains_at(whole, part, __FILE__, __LINE__)

/* An expected NULL means an absent text. */
void assert_text_at(Text actual, const char *expected, const char *file, int line);
void assert_contains_at(const char *whole, const char *part, const char *file, int line);

/* An assertion for helpers and loops: unlike cr_assert, it costs no round trip to the runner when it holds.
 */
#define require(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
_Noreturn void fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);

#define assert_string(actual, expected) assert_text(text_of(actual), expected)

/* A list of strings that ends in NULL. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* How long a test waits for something that must happen. */
#define PATIENCE_MS 60000

/* Waits for what no reply announces, such as a signal's effect. */
#define eventually(condition)                                                                                \
    for (int64_t deadline_ = patience_deadline(); !(condition);)                                             \
    patience_pause(deadline_, #condition, __FILE__, __LINE__)
int64_t patience_deadline(void);
void patience_pause(int64_t deadline, const char *condition, const char *file, int line);
