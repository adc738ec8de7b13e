/* Values that do not stand right after their name: YAML's blocks, JSON's members, and XML's content. */
#include "broker/audit/mask/scan.h"

enum {
    /* How far the other half of a pair, or the end of a tag, is looked for. */
    MAX_LOOK_AHEAD = 256,
};

static bool is_in_line(char c) {
    return !is_line_end(c);
}

/* The end of the lines from `at` on that are indented more than `depth`. */
static size_t end_of_deeper_lines(Text text, size_t at, size_t depth) {
    for (;;) {
        size_t line = skip_while(text, at, is_line_end), start = skip_while(text, line, is_blank);
        if (start - line <= depth && !text_has_at(text, line + depth, TEXT("- ")))
            return at;
        at = skip_while(text, start, is_in_line);
    }
}

static bool is_member(Text text, size_t at) {
    size_t name_end = skip_while(text, at + quote_size(text, at), is_word_char);
    size_t sign = name_end + quote_size(text, name_end);
    return is_in(char_at(text, sign), ":=") && is_in(char_at(text, sign + 1), " \r\n");
}

/* Stops at the first line that is no plain value, or is not masked to its end. */
static size_t scan_lines(TextScan *scan, size_t at, size_t end) {
    Text text = scan->text;
    while (at < end && is_line_end(text.data[at])) {
        size_t start = skip_while(text, skip_while(text, at, is_line_end), is_blank);
        start += text_has_at(text, start, TEXT("- ")) ? 2 : 0;
        if (is_member(text, start) || text_has_at(text, start, TEXT("-----")))
            break;
        at = scan_likely_value(scan, start);
        at += at > start ? quote_size(text, at) : 0;
    }
    return at;
}

static bool is_in_braces(char c) {
    return c != '}';
}

static void note_members(TextScan *scan, size_t at, size_t end) {
    masker_spend(scan->masker, end - at);
    scan->block_end = end > scan->block_end ? end : scan->block_end;
}

size_t scan_block(TextScan *scan, size_t name, size_t at, NameKind kind) {
    Text text = scan->text;
    if (kind == NAME_DOUBTFUL)
        return at;
    if (text.data[at] == '{') {
        note_members(scan, at, skip_while(text, at, is_in_braces));
        return at;
    }
    size_t end = at + is_in(text.data[at], "|>"), line = name;
    end += end > at && is_in(char_at(text, end), "+-");
    if (!is_line_end(char_at(text, end)))
        return at;
    while (is_in(char_at(text, line - 1), " \t-"))
        line--;
    size_t last = end_of_deeper_lines(text, end, name - line);
    note_members(scan, end, last);
    return scan_lines(scan, end, last);
}

static bool is_content_char(char c) {
    return c != '<' && !is_line_end(c);
}

static bool is_in_tag(char c) {
    return c != '>' && is_content_char(c);
}

static Text text_ahead(TextScan *scan, size_t at) {
    masker_spend(scan->masker, MAX_LOOK_AHEAD);
    return (Text){scan->text.data,
                  scan->text.size - at > MAX_LOOK_AHEAD ? at + MAX_LOOK_AHEAD : scan->text.size};
}

size_t scan_element(TextScan *scan, size_t at) {
    Text text = scan->text;
    size_t start = skip_while(text_ahead(scan, at), at, is_in_tag);
    if (char_at(text, start++) != '>')
        return at;
    bool is_cdata = text_has_at(text, start, TEXT("<![CDATA["));
    start += is_cdata ? strlen("<![CDATA[") : 0;
    size_t end = skip_while(text, start, is_content_char);
    masker_spend(scan->masker, end - start);
    if (!text_has_at(text, end, TEXT("</")) || (is_cdata && end - start < strlen("]]>")))
        return at;
    size_t after = scan_hide_extent(scan, start, is_cdata ? end - strlen("]]>") : end, ENDS_ENCLOSED);
    return after > start ? after : at;
}

Text name_after_value(TextScan *scan, size_t at) {
    Text text = text_ahead(scan, at);
    size_t quote = quote_size(text, at);
    at += quote;
    while (at < text.size && !is_line_end(text.data[at]) && !(quote && quote_size(text, at)))
        at++;
    while (is_in(char_at(text, at), "\\\"', \t\r\n"))
        at++;
    size_t end = skip_while(text, at, is_word_char), sign = end + quote_size(text, end);
    if (!name_holds_a_name(text_between(text, at, end)) || !is_in(char_at(text, sign), ":="))
        return NO_TEXT;
    at = skip_while(text, sign + 1, is_blank);
    at += quote_size(text, at);
    return text_between(text, at, skip_while(text, at, is_word_char));
}
