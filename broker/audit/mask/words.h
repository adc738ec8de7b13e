/* What a word looks like, whatever stands around it. Each test takes linear time. */
#pragma once

#include "proto/base/text.h"

static inline bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

static inline bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static inline bool is_letter(char c) {
    return is_lower((char)(c | 0x20));
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_alphanumeric(char c) {
    return is_letter(c) || is_digit(c);
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static inline bool is_quote(char c) {
    return c == '"' || c == '\'';
}

static inline bool is_word_char(char c) {
    return is_alphanumeric(c) || c == '_' || c == '-';
}

/* NUL is in no set. */
static inline bool is_in(char c, const char *set) {
    for (; *set; set++)
        if (*set == c)
            return true;
    return false;
}

static inline bool is_base64(char c) {
    return is_alphanumeric(c) || is_in(c, "+/=");
}

/* NUL outside the text, also before its start. */
static inline char char_at(Text text, size_t at) {
    return (char)(at < text.size ? text.data[at] : '\0');
}

static inline Text text_between(Text text, size_t start, size_t end) {
    return (Text){text.data + start, end - start};
}

static inline bool text_has_at(Text text, size_t at, Text part) {
    return at <= text.size && text_starts_with(text_between(text, at, text.size), part);
}

static inline size_t skip_while(Text text, size_t at, bool test(char)) {
    while (at < text.size && test(text.data[at]))
        at++;
    return at;
}

bool text_has(Text text, Text part);

/* Whether the word, in any case, is in a list of lower-case words that ends with NULL. */
bool word_is_one_of(Text word, const char *const *list);
#define IS_ONE_OF(word, ...) word_is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

/* Long, and changing between digits, capitals and small letters as no name does. */
bool word_looks_random(Text word);
/* The same, or shorter and of all three kinds. */
bool word_looks_generated(Text word);
/* More than a word of a language: it is long, or has a digit or several capitals. */
bool word_looks_made_up(Text word);
/* 13 to 19 digits, perhaps in groups, with a right check digit. */
bool word_is_card_number(Text word);

bool word_is_command(Text word);
/* It takes options, and then a command, a host or a recipient. */
bool word_is_wrapper(Text word);
/* It hands a quoted text to a shell. */
bool word_runs_text(Text word);
bool word_is_option(Text word);
bool word_is_path(Text word);
/* Capitals and underscores, as in `API_KEY`. */
bool word_is_variable(Text word);
/* `$TOKEN` or `process.env.TOKEN`: it says where a secret is, and is none. */
bool word_is_reference(Text word);
/* The size of the host, or user@host, that the word starts with, if a port, a path or nothing follows. Else
 * 0. */
size_t word_host_size(Text word);
/* A URL, a host or an email address. */
bool word_is_address(Text word);
