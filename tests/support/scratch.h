/* Memory and files that last until the test ends, so that a test frees and removes nothing. */
#pragma once

#include "proto/base/text.h"

#include <stdarg.h>

Arena *scratch_arena(void);
/* Gives back everything in the arena. Only a test that loops for long needs it. */
void scratch_clear(void);

const char *formatted(const char *format, ...) PRINTF_LIKE(1, 2);
char *formatted_list(const char *format, va_list values) PRINTF_LIKE(1, 0);
const char *repeated(const char *part, size_t times);

/* A new, empty directory whose path is short enough for sockets. It survives scratch_clear(). */
const char *scratch_directory(void);

/* Returns the path. */
const char *file_write(const char *path, const char *content);
void file_write_bytes(const char *path, Text content);
/* Followed by a NUL. */
Text file_read(const char *path);
bool file_exists(const char *path);

/* The next fenced block of that language in a page of the manual, or NULL. Moves past it. */
char *page_next_block(const char **page, const char *language);
