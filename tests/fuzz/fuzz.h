/* Each target is one function of some bytes. Beyond not crashing, it states what must hold of the outcome. */
#pragma once

#include "proto/base/text.h"

/* The bytes do not end in NUL, and the arena is cleared after each call. */
void fuzz(Text input, Arena *arena);

#define MUST(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

/* Takes what comes before the separator off the front, or everything if there is none. */
Text take_until(Text *input, const char *separator);
/* Whether the whole text matches a POSIX extended expression. A program may use only one. */
bool matches(const char *expression, Text text, Arena *arena);
