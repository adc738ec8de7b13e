#include "tests/support/suite.h"

#include "proto/base/timestamp.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void assert_text_at(Text actual, const char *expected, const char *file, int line) {
    cr_assert(text_is(actual, expected), "%s:%d: got <%.*s>, expected <%s>", file, line, TEXT_ARGS(actual),
              expected ? expected : "(absent)");
}

void assert_contains_at(const char *whole, const char *part, const char *file, int line) {
    cr_assert(whole && strstr(whole, part), "%s:%d: <%s> is not in <%s>", file, line, part,
              whole ? whole : "(absent)");
}

void fail_at(const char *file, int line, const char *format, ...) {
    char message[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    /* Criterion drops a message that is not UTF-8. */
    if (!text_is_utf8(text_of(message)))
        for (char *c = message; *c; c++)
            *c = (char)(*c & 0x80 ? '?' : *c);
    cr_assert_fail("%s:%d: %s", file, line, message);
    abort();
}

int64_t patience_deadline(void) {
    return clock_millis(CLOCK_MONOTONIC) + PATIENCE_MS;
}

void patience_pause(int64_t deadline, const char *condition, const char *file, int line) {
    if (clock_millis(CLOCK_MONOTONIC) > deadline)
        fail_at(file, line, "this never came true: %s", condition);
    usleep(2000);
}
