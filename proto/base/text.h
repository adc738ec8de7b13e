/* Borrowed bytes with a length. They need not end in NUL, and may hold one. */
#pragma once

#include "proto/base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Absent when data is NULL, which is not the same as empty. */
typedef struct Text {
    const char *data;
    size_t size;
} Text;

typedef struct TextList {
    const Text *items;
    size_t count;
} TextList;

#define TEXT(literal) ((Text){"" literal, sizeof(literal) - 1})
#define NO_TEXT ((Text){NULL, 0})
#define BYTE_ORDER_MARK TEXT("\ufeff")
/* The two arguments of a "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).data ? (text).data : ""

static inline Text text_of(const char *string) {
    return (Text){string, string ? strlen(string) : 0};
}

static inline bool text_equal(Text a, Text b) {
    if (!a.data || !b.data)
        return a.data == b.data;
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline bool text_is(Text text, const char *string) {
    return text_equal(text, text_of(string));
}

static inline Text text_or(Text text, Text otherwise) {
    return text.data ? text : otherwise;
}

static inline char ascii_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

/* Ignores ASCII case. */
bool text_equal_folded(Text a, Text b);
bool text_starts_with(Text text, Text prefix);
int text_compare(Text a, Text b);
bool text_is_utf8(Text text);
/* Without the spaces, tabs and line breaks at its ends. */
Text text_trim(Text text);
/* At most size bytes of UTF-8, never ending inside a character. */
Text text_cut(Text text, size_t size);

/* These three end their result in NUL. The copy of an absent text is absent. */
Text text_copy(Arena *arena, Text text);
Text text_lower(Arena *arena, Text text);
Text text_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* A C string to free(), or NULL for an absent text. */
char *text_duplicate(Text text);

/* FNV-1a: for names, never for secrets. Start with TEXT_HASH_START, or go on from an earlier hash. */
uint64_t text_hash(uint64_t hash, Text text);
#define TEXT_HASH_START UINT64_C(14695981039346656037)

bool text_list_has(TextList list, Text text);

/* How many ASCII digits stand in a row from that position on. */
size_t text_count_digits(Text text, size_t from);
