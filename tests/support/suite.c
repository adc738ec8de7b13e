#include "tests/support/suite.h"

void assert_text_at(Text actual, const char *expected, const char *file, int line) {
    cr_assert(text_is(actual, expected), "%s:%d: got <%.*s>, expected <%s>", file, line, TEXT_ARGS(actual),
              expected ? expected : "(absent)");
}

void assert_contains_at(const char *whole, const char *part, const char *file, int line) {
    cr_assert(whole && strstr(whole, part), "%s:%d: <%s> is not in <%s>", file, line, part,
              whole ? whole : "(absent)");
}
