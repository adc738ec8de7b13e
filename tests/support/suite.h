/* What every Criterion file starts from. */
#pragma once

#include "proto/text.h"

#include <criterion/criterion.h>

/* One timeout for all: Criterion loses timeouts that differ when it runs tests in parallel. */
#define SUITE(...) TestSuite(__VA_ARGS__, .timeout = 120)

#define assert_text(actual, expected) assert_text_at(actual, expected, __FILE__, __LINE__)
#define assert_contains(whole, part) assert_contains_at(whole, part, __FILE__, __LINE__)

/* An expected NULL means an absent text. */
void assert_text_at(Text actual, const char *expected, const char *file, int line);
void assert_contains_at(const char *whole, const char *part, const char *file, int line);
