#include "proto/cli/terminal.h"

#include "proto/base/paths.h"
#include "proto/wire/json.h"

#include <locale.h>
#include <stdarg.h>
#include <unistd.h>
#include <wchar.h>

#define CUT_MARK "…"

enum {
    REPLACEMENT = 0xfffd
};

/* Controls, and characters that reorder text or show as nothing. */
static const struct {
    uint32_t first, last;
} HIDDEN[] = {
    {0x00, 0x1f},     {0x7f, 0x9f},     {0xad, 0xad},       {0x34f, 0x34f},     {0x61c, 0x61c},
    {0x115f, 0x1160}, {0x17b4, 0x17b5}, {0x180b, 0x180f},   {0x200b, 0x200f},   {0x2028, 0x202e},
    {0x2060, 0x206f}, {0x3164, 0x3164}, {0xfe00, 0xfe0f},   {0xfeff, 0xfeff},   {0xffa0, 0xffa0},
    {0xfff0, 0xfffb}, {0xfffd, 0xffff}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a}, {0xe0000, 0xe0fff},
};

/* Takes one character off the front. A byte that is not UTF-8 counts as the replacement character. */
static Text take_character(Text *text, uint32_t *point) {
    uint8_t first = (uint8_t)text->data[0];
    Text taken = {text->data, first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0x80 ? 2 : 1};
    *point = first < 0x80 ? first : first & (0x7fU >> taken.size);
    if (taken.size > text->size || !text_is_utf8(taken)) {
        *point = REPLACEMENT;
        taken.size = 1;
    }
    for (size_t i = 1; i < taken.size; i++)
        *point = *point << 6 | (taken.data[i] & 0x3f);
    *text = (Text){text->data + taken.size, text->size - taken.size};
    return taken;
}

/* Negative for a character that must be escaped. */
static int character_width(uint32_t point) {
    static locale_t utf8;
    for (size_t i = 0; i < COUNT_OF(HIDDEN) && point >= HIDDEN[i].first; i++)
        if (point <= HIDDEN[i].last)
            return -1;
    if (point < 0x80)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)point);
    uselocale(before);
    return width;
}

static size_t add_escape(Buffer *out, uint32_t point) {
    size_t start = out->size;
    if (point == '\n' || point == '\r' || point == '\t')
        buffer_format(out, "\\%c", point == '\n' ? 'n' : point == '\r' ? 'r' : 't');
    else if (point > 0xffff)
        buffer_format(out, "\\u%04x\\u%04x", 0xd800 + ((point - 0x10000) >> 10), 0xdc00 + (point & 0x3ff));
    else
        buffer_format(out, "\\u%04x", point);
    return out->size - start;
}

size_t terminal_escape(Buffer *out, Text text, size_t max_width) {
    size_t width = 0, cut_size = out->size, cut_width = 0;
    while (text.size) {
        uint32_t point;
        Text character = take_character(&text, &point);
        int columns = character_width(point);
        if (columns >= 0)
            buffer_add_text(out, character);
        width += columns >= 0 ? (size_t)columns : add_escape(out, point);
        if (width < max_width) {
            cut_size = out->size;
            cut_width = width;
        } else if (max_width && width > max_width) {
            out->size = cut_size;
            buffer_add_text(out, TEXT(CUT_MARK));
            return cut_width + 1;
        }
    }
    return width;
}

bool terminal_has_colour(FILE *stream) {
    return isatty(fileno(stream)) && !environment_value("NO_COLOR") &&
           !text_is(text_of(environment_value("TERM")), "dumb");
}

void terminal_paint(Buffer *out, Colour colour, Text text) {
    static const int CODES[] = {
        [COLOUR_BOLD] = 1, [COLOUR_DIM] = 2, [COLOUR_GREEN] = 32, [COLOUR_YELLOW] = 33, [COLOUR_RED] = 31};
    if (colour)
        buffer_format(out, "\033[%dm", CODES[colour]);
    buffer_add_text(out, text);
    if (colour)
        buffer_add_text(out, TEXT("\033[0m"));
}

static void write_line(FILE *stream, Colour colour, const char *prefix, Text text) {
    CLEANUP(buffer_deinit) Buffer safe = {0};
    CLEANUP(buffer_deinit) Buffer line = {0};
    terminal_escape(&safe, text, 0);
    buffer_add_text(&line, text_of(prefix));
    terminal_paint(&line, colour && terminal_has_colour(stream) ? colour : COLOUR_NONE, buffer_text(&safe));
    buffer_add_char(&line, '\n');
    fwrite(line.data, 1, line.size, stream);
}

PRINTF_LIKE(4, 0)
static void format_line(FILE *stream, Colour colour, const char *prefix, const char *format, va_list values) {
    char *text;
    int size = vasprintf(&text, format, values);
    if (size < 0)
        abort();
    write_line(stream, colour, prefix, (Text){text, (size_t)size});
    free(text);
}

void print_line(const char *format, ...) {
    va_list values;
    va_start(values, format);
    format_line(stdout, COLOUR_NONE, "", format, values);
    va_end(values);
}

void print_coloured(Colour colour, const char *format, ...) {
    va_list values;
    va_start(values, format);
    format_line(stdout, colour, "", format, values);
    va_end(values);
}

void print_json(const Value *value) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    value_to_json(&json, value);
    write_line(stdout, COLOUR_NONE, "", buffer_text(&json));
}

void print_error(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fflush(stdout);
    format_line(stderr, COLOUR_NONE, "callwarden: ", format, values);
    va_end(values);
}
