#include "proto/base/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

bool text_equal_folded(Text a, Text b) {
    if (!a.data || !b.data)
        return a.data == b.data;
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

bool text_starts_with(Text text, Text prefix) {
    return text.size >= prefix.size && text_equal((Text){text.data, prefix.size}, prefix);
}

int text_compare(Text a, Text b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* The length of the character that starts with a non-ASCII byte, or 0 if it is malformed. */
static size_t character_length(const char *at, size_t left) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)at[0];
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc0 || first > 0xf4 || length > left)
        return 0;
    uint32_t point = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(at[i]))
            return 0;
        point = point << 6 | (at[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < lowest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

static bool starts_with_ascii_word(const char *at, size_t left) {
    uint64_t word;
    if (left < sizeof word)
        return false;
    memcpy(&word, at, sizeof word);
    return !(word & 0x8080808080808080);
}

bool text_is_utf8(Text text) {
    for (size_t i = 0, step; i < text.size; i += step) {
        if (starts_with_ascii_word(text.data + i, text.size - i))
            step = sizeof(uint64_t);
        else
            step = text.data[i] & 0x80 ? character_length(text.data + i, text.size - i) : 1;
        if (!step)
            return false;
    }
    return true;
}

Text text_cut(Text text, size_t size) {
    if (text.size <= size)
        return text;
    while (size && is_continuation(text.data[size]))
        size--;
    return (Text){text.data, size};
}

Text text_copy(Arena *arena, Text text) {
    if (!text.data)
        return text;
    return (Text){memcpy(arena_new(arena, text.size + 1), text.data, text.size), text.size};
}

Text text_lower(Arena *arena, Text text) {
    if (!text.data)
        return text;
    char *lower = arena_new(arena, text.size + 1);
    for (size_t i = 0; i < text.size; i++)
        lower[i] = ascii_lower(text.data[i]);
    return (Text){lower, text.size};
}

Text text_format(Arena *arena, const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);
    char *data = arena_new(arena, size + 1);
    va_start(values, format);
    vsnprintf(data, size + 1, format, values);
    va_end(values);
    return (Text){data, size};
}

char *text_duplicate(Text text) {
    return text.data ? memcpy(memory_new(text.size + 1), text.data, text.size) : NULL;
}

bool text_list_has(TextList list, Text text) {
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.items[i], text))
            return true;
    return false;
}

size_t text_count_digits(Text text, size_t from) {
    size_t end = from;
    while (end < text.size && text.data[end] >= '0' && text.data[end] <= '9')
        end++;
    return end - from;
}

uint64_t text_hash(uint64_t hash, Text text) {
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (uint8_t)text.data[i]) * UINT64_C(1099511628211);
    return hash;
}

Text text_trim(Text text) {
    while (text.size && text.data[0] && strchr(" \t\r\n", text.data[0]))
        text = (Text){text.data + 1, text.size - 1};
    while (text.size && text.data[text.size - 1] && strchr(" \t\r\n", text.data[text.size - 1]))
        text.size--;
    return text;
}
