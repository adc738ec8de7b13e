/*
 * Prints untrusted text safely, so that it can neither control the terminal nor hide anything from the
 * reader.
 */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/value.h"

#include <stdio.h>

typedef enum Colour {
    COLOUR_NONE,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_RED,
} Colour;

/*
 * Adds text with its control, bidirectional and invisible characters written as JSON escapes, so compact
 * JSON stays the same JSON. Past max_width columns (0 for any) it is cut and ends in "…". Returns its width.
 */
size_t terminal_escape(Buffer *out, Text text, size_t max_width);

/* Whether this is a terminal, and $NO_COLOR does not object. */
bool terminal_has_colour(FILE *stream);
/* Adds text that is safe already. */
void terminal_paint(Buffer *out, Colour colour, Text text);

/* Each prints one line, escaped whole: the format holds no newline. */
void print_line(const char *format, ...) PRINTF_LIKE(1, 2);
void print_coloured(Colour colour, const char *format, ...) PRINTF_LIKE(2, 3);
void print_json(const Value *value);
/* To stderr, after "callwarden: ". */
void print_error(const char *format, ...) PRINTF_LIKE(1, 2);
