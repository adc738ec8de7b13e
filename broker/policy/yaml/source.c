#include "broker/policy/yaml/source.h"

#include "proto/wire/json.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

/* Noncharacters, which stand in for a ? and a : while libyaml reads. */
#define HIDDEN_QUESTION_MARK "\xef\xb7\x90"
#define HIDDEN_COLON "\xef\xb7\x91"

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
    iconv_t converter = iconv_open("UTF-8", bytes.data[0] == '\xff' ? "UTF-16LE" : "UTF-16BE");
    bool opened = (intptr_t)converter != -1;
    bool converted = opened && iconv(converter, &in, &bytes.size, &out, &left) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    Text text = {start, room - left};
    if (!converted)
        document_fail(document, source_line_at(text, text.size), "broken UTF-16: save the file as UTF-8");
    return text;
}

/*
 * YAML 1.1, and so libyaml, takes these characters for line breaks. The rest of a comment could then be read
 * as policy.
 */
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
        else if (memmem(line.data, line.size, HIDDEN_QUESTION_MARK, 3) ||
                 memmem(line.data, line.size, HIDDEN_COLON, 3))
            document_fail(document, number, "a noncharacter (U+FDD0 or U+FDD1): remove it");
        start = end + 1;
        number++;
    }
}

bool source_decode(Document *document, Text bytes) {
    bool is_utf16 = text_starts_with(bytes, TEXT("\xff\xfe")) || text_starts_with(bytes, TEXT("\xfe\xff"));
    Text text = is_utf16 ? from_utf16(document, bytes) : bytes;
    check_lines(document, text);
    document->source = text_copy(document->results, text);
    document->bytes = is_utf16 ? text_copy(document->results, bytes) : document->source;
    return !document->failed;
}

/* Those on a blank line, before a comment, or before the bracket that opens a file of JSON. */
static void blank_idle_tabs(char *source) {
    bool has_content = false;
    for (char *line = source; *line; line += strspn(line, "\r\n")) {
        size_t indent = strspn(line, " \t");
        bool is_idle = strchr("#\r\n", line[indent]);
        if (is_idle || (!has_content && strchr("{[", line[indent])))
            memset(line, ' ', indent);
        has_content |= !is_idle;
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

/*
 * In YAML 1.2 a ? or : with text straight after it is text, as in [?x] and [::1]. Inside brackets libyaml
 * takes it for syntax. The one exception is JSON's colon, which follows a quote.
 */
static Text hide_false_indicators(const char *source, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    char before = '\0';
    for (const char *at = source; *at; at++) {
        bool starts_text =
            (*at == '?' || (*at == ':' && before != '"' && before != '\'')) && !strchr(" \t\r\n,[]{}", at[1]);
        if (starts_text && (*at == '?' || at == source || strchr(" \t\r\n,[{", at[-1])))
            buffer_add_text(&out, text_of(*at == '?' ? HIDDEN_QUESTION_MARK : HIDDEN_COLON));
        else
            buffer_add_char(&out, *at);
        if (!strchr(" \t\r\n", *at))
            before = *at;
    }
    return text_copy(arena, buffer_text(&out));
}

Text source_for_libyaml(Text source, Arena *arena) {
    while (text_starts_with(source, BYTE_ORDER_MARK))
        source = (Text){source.data + 3, source.size - 3};
    char *copy = memcpy(arena_new(arena, source.size + 1), source.data, source.size);
    blank_idle_tabs(copy);
    if (strcasestr(copy, "\\ud") && value_from_json(source, arena, &(Value){0}, &(Fault){0}))
        join_surrogates(copy);
    return hide_false_indicators(copy, arena);
}

Text source_restore(Text scalar, Arena *arena) {
    char *text = arena_new(arena, scalar.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < scalar.size; size++) {
        Text rest = {scalar.data + at, scalar.size - at};
        bool is_mark = text_starts_with(rest, TEXT(HIDDEN_QUESTION_MARK));
        bool is_hidden = is_mark || text_starts_with(rest, TEXT(HIDDEN_COLON));
        text[size] = (char)(!is_hidden ? rest.data[0] : is_mark ? '?' : ':');
        at += is_hidden ? strlen(HIDDEN_COLON) : 1;
    }
    return (Text){text, size};
}
