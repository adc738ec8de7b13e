#include "broker/policy/yaml/source.h"

#include "proto/wire/json.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

static bool ends_line(Text source, size_t at) {
    return source.data[at] == '\n' ||
           (source.data[at] == '\r' && (at + 1 == source.size || source.data[at + 1] != '\n'));
}

unsigned source_line_at(Text source, size_t offset) {
    unsigned line = 1;
    for (size_t i = 0; i < offset && i < source.size; i++)
        line += ends_line(source, i);
    return line;
}

Text source_line(Text source, unsigned line) {
    size_t start = 0;
    for (; line > 1 && start < source.size; start++)
        line -= ends_line(source, start);
    return (Text){source.data + start, strcspn(source.data + start, "\r\n")};
}

static Text from_utf16(Document *document, Text bytes) {
    size_t room = bytes.size / 2 * 3, left = room;
    char *start = arena_new(&document->scratch, room), *out = start, *in = (char *)bytes.data;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool converted = opened && iconv(converter, &in, &bytes.size, &out, &left) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    Text text = {start, room - left};
    if (!converted)
        document_fail(document, source_line_at(text, text.size), "broken UTF-16: save the file as UTF-8");
    return text;
}

/* YAML 1.1, and so libyaml, breaks lines at these, which could bring the rest of a comment to life. */
static bool has_hidden_break(Text line) {
    return memmem(line.data, line.size, "\xc2\x85", 2) || memmem(line.data, line.size, "\u2028", 3) ||
           memmem(line.data, line.size, "\u2029", 3);
}

static void check_lines(Document *document, Text source) {
    unsigned number = 1;
    for (size_t start = 0, end = 0; end <= source.size && !document->failed; end++) {
        if (end < source.size && !ends_line(source, end))
            continue;
        Text line = {source.data + start, end - start};
        if (memchr(line.data, '\0', line.size) || !text_is_utf8(line))
            document_fail(document, number, "this is not UTF-8 text: save the file as UTF-8");
        else if (has_hidden_break(line))
            document_fail(document, number,
                          "an invisible line separator (U+0085, U+2028 or U+2029): remove it");
        start = end + 1;
        number++;
    }
}

bool source_decode(Document *document, Text bytes) {
    if (text_starts_with(bytes, TEXT("\xff\xfe")) || text_starts_with(bytes, TEXT("\xfe\xff")))
        bytes = from_utf16(document, bytes);
    while (text_starts_with(bytes, TEXT("\ufeff")))
        bytes = (Text){bytes.data + 3, bytes.size - 3};
    check_lines(document, bytes);
    document->source = text_copy(document->results, bytes);
    return !document->failed;
}

/* Those on a blank line, or before a comment. */
static void blank_idle_tabs(char *source) {
    for (char *line = source; *line; line += strspn(line, "\r\n")) {
        size_t indent = strspn(line, " \t");
        if (strchr("#\r\n", line[indent]))
            memset(line, ' ', indent);
        line += strcspn(line, "\r\n");
    }
}

/* The code unit of an escape in valid JSON; 0 for anything else. */
static unsigned escaped_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u')
        return 0;
    return (unsigned)strtoul((char[]){at[2], at[3], at[4], at[5], '\0'}, NULL, 16);
}

/* JSON spells a character beyond U+FFFF as two escapes, where libyaml wants one, which is shorter. */
static void join_surrogates(char *json) {
    char *out = json;
    for (const char *in = json; *in;) {
        unsigned high = escaped_unit(in);
        if (high >= 0xd800 && high < 0xdc00) {
            unsigned point = 0x10000 + ((high & 0x3ff) << 10) + (escaped_unit(in + 6) & 0x3ff);
            out += sprintf(out, "\\U%08x", point);
            in += 12;
            continue;
        }
        if (*in == '\\')
            *out++ = *in++;
        *out++ = *in++;
    }
    *out = '\0';
}

Text source_for_libyaml(Text source, Arena *arena) {
    char *copy = memcpy(arena_new(arena, source.size + 1), source.data, source.size);
    blank_idle_tabs(copy);
    if (strcasestr(copy, "\\ud") && value_from_json(source, arena, &(Value){0}, &(Fault){0}))
        join_surrogates(copy);
    return text_of(copy);
}
