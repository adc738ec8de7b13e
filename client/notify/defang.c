/*
 * Turning markup off is not enough: phones and chat apps make links of whatever looks like an address. So the
 * text itself is changed, where the reader can see it.
 */
#include "client/notify/defang.h"

#include "proto/cli/terminal.h"

#include <ctype.h>

static const struct {
    const char *from, *to;
} REPLACEMENTS[] = {
    /* Slack's mentions, links and entities, and mail addresses. */
    {"<", "‹"},
    {">", "›"},
    {"&", "＆"},
    {"@", "＠"},
    /* A Markdown link. */
    {"](", "] ("},
    /* Browsers take these for the dot of a host name. */
    {"。", "[。]"},
    {"．", "[．]"},
    {"｡", "[｡]"},
};

static unsigned char byte_at(Text text, size_t at) {
    return at < text.size ? (unsigned char)text.data[at] : ' ';
}

static bool is_letter(unsigned char c) {
    return isalpha(c) || c >= 0x80;
}

/* Any dot inside a word, but for the only one of a number. */
static bool is_dot_of_host(Text text, size_t at) {
    if (!at || byte_at(text, at - 1) == ' ')
        return false;
    size_t digits = text_count_digits(text, at + 1);
    unsigned char next = byte_at(text, at + 1 + digits);
    return is_letter(next) || (digits && next == '.' && isdigit(byte_at(text, at + 2 + digits)));
}

/* As in "https://" and "tel:1", but not in a time of day or after a JSON key. */
static bool is_colon_of_scheme(Text text, size_t at) {
    unsigned char next = byte_at(text, at + 1);
    return next == '/' || (at && isalpha(byte_at(text, at - 1)) && next != ' ');
}

/* Returns how many bytes it has taken. */
static size_t add_next(Buffer *out, Text text, size_t at) {
    Text rest = {text.data + at, text.size - at};
    for (size_t i = 0; i < COUNT_OF(REPLACEMENTS); i++)
        if (text_starts_with(rest, text_of(REPLACEMENTS[i].from))) {
            buffer_add_text(out, text_of(REPLACEMENTS[i].to));
            return strlen(REPLACEMENTS[i].from);
        }
    char c = *rest.data;
    if ((c == '.' && is_dot_of_host(text, at)) || (c == ':' && is_colon_of_scheme(text, at)))
        buffer_format(out, "[%c]", c);
    else
        buffer_add_char(out, c);
    return 1;
}

void defang(Buffer *out, Text text, size_t most_bytes) {
    CLEANUP(buffer_deinit) Buffer visible = {0};
    CLEANUP(buffer_deinit) Buffer safe = {0};
    Text start = text_cut(text, most_bytes);
    terminal_escape(&visible, start, 0);
    for (size_t at = 0; at < visible.size;)
        at += add_next(&safe, buffer_text(&visible), at);
    buffer_add_text(out, text_cut(buffer_text(&safe), most_bytes));
    if (start.size < text.size || safe.size > most_bytes)
        buffer_add_text(out, TEXT("… (cut)"));
}
