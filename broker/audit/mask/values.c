/* Finds where the value of a secret's name starts and ends. extent.c then says how much of it to mask. */
#include "broker/audit/mask/scan.h"

size_t quote_size(Text text, size_t at) {
    enum {
        MAX_BACKSLASHES = 7
    }; /* JSON in a string, three times over */
    size_t size = 0;
    while (size < MAX_BACKSLASHES && char_at(text, at + size) == '\\')
        size++;
    return is_quote(char_at(text, at + size)) ? size + 1 : 0;
}

/* In `echo "password=" x ""`, the quote after the name starts no value. An apostrophe in a word is no quote.
 */
static bool closes_a_quote(TextScan *scan, size_t at) {
    for (; scan->quotes_read < at; scan->quotes_read++) {
        size_t i = scan->quotes_read;
        char c = scan->text.data[i];
        if (!is_quote(c) || char_at(scan->text, i - 1) == '\\')
            continue;
        if (c == scan->open_quote)
            scan->open_quote = '\0';
        else if (!scan->open_quote && !(c == '\'' && is_letter(char_at(scan->text, i - 1))))
            scan->open_quote = c;
    }
    return scan->open_quote == scan->text.data[at];
}

/* Where the same quote stands again on that line, or 0. */
static size_t closing_quote(TextScan *scan, Text quote, size_t start) {
    Text text = scan->text;
    size_t at = start;
    for (; at < text.size && !is_line_end(text.data[at]); at++) {
        char c = text.data[at];
        bool escapes =
            quote.size == 1 && (quote.data[0] == '"' ? c == '\\' : text_has_at(text, at, TEXT("''")));
        if (escapes)
            at++;
        else if (c == quote.data[0] && text_has_at(text, at, quote) &&
                 (quote.size == 1 || text.data[at - 1] != '\\'))
            return at;
    }
    masker_spend(scan->masker, at - start);
    return 0;
}

static bool is_bare_char(char c) {
    return (unsigned char)c > ' ' && !is_quote(c) && c != '\\';
}

static size_t bare_end(TextScan *scan, size_t start) {
    size_t end = skip_while(scan->text, start, is_bare_char);
    masker_spend(scan->masker, end - start);
    return end;
}

static Ending ending_at(Text text, size_t end) {
    return end == text.size || is_line_end(text.data[end]) ? ENDS_WITH_LINE : ENDS_BARE;
}

static bool is_keyword(Text word) {
    return IS_ONE_OF(word, "await", "bool", "boolean", "expired", "false", "int", "invalid", "missing", "new",
                     "nil", "no", "none", "null", "number", "required", "str", "string", "the", "true",
                     "undefined", "yes");
}

/* `null,` or the `#` of a comment. */
static bool is_syntax(Text value) {
    Text word = {value.data, skip_while(value, 0, is_word_char)};
    if (is_keyword(word))
        return word.size == value.size || is_in(value.data[word.size], ",;)}]");
    return value.size < 3 && !is_alphanumeric(char_at(value, 0)) && !is_alphanumeric(char_at(value, 1));
}

static bool is_random_char(char c) {
    return is_word_char(c) || is_in(c, "+/=%.");
}

static size_t hide_if_random(TextScan *scan, size_t start, size_t end) {
    Text value = text_between(scan->text, start, end);
    if (word_is_card_number(value))
        return scan_hide(scan, start, end);
    value.size = skip_while(value, 0, is_random_char);
    if (word_is_card_number(value))
        return scan_hide(scan, start, start + value.size);
    /* An object's key, such as 2024/05/a1b2c3.pdf, has both. */
    bool is_file = memchr(value.data, '/', value.size) && memchr(value.data, '.', value.size);
    masker_spend(scan->masker, 3 * value.size);
    return !is_file && word_looks_generated(value)
               ? scan_hide_extent(scan, start, start + value.size, ENDS_BARE)
               : start;
}

static bool is_cookie_name_char(char c) {
    return is_word_char(c) || is_in(c, ".%[]");
}

static bool is_cookie_char(char c) {
    return is_bare_char(c) && c != ';';
}

/* `a=1; b=2`, value by value, since a shell would run what follows a semicolon. */
static size_t scan_cookies(TextScan *scan, size_t at, size_t end, Ending ending) {
    Text text = {scan->text.data, end};
    for (size_t next = at;;) {
        size_t equals = skip_while(text, next, is_cookie_name_char);
        if (equals == next || char_at(text, equals) != '=' || !masker_spend(scan->masker, equals - next))
            return at;
        size_t quote = quote_size(text, equals + 1), start = equals + 1 + quote;
        size_t stop = skip_while(text, start, is_cookie_char);
        at = IS_ONE_OF(text_between(text, next, equals), "domain", "expires", "max-age", "path", "samesite")
                 ? stop
                 : scan_hide_extent(scan, start, stop, ending);
        stop += quote ? quote_size(text, stop) : 0;
        if (char_at(text, stop) != ';')
            return at;
        next = skip_while(text, stop + 1, is_blank);
    }
}

static size_t hide_enclosed(TextScan *scan, size_t start, size_t end, NameKind kind) {
    if (kind == NAME_DOUBTFUL)
        return hide_if_random(scan, start, end);
    size_t after = kind == NAME_COOKIE ? scan_cookies(scan, start, end, ENDS_ENCLOSED) : start;
    if (after > start)
        return after;
    /* Its lines and its parts are found by reading on. */
    Text value = text_between(scan->text, start, end);
    if (text_has_at(value, skip_while(value, 0, is_line_end), TEXT("-----BEGIN")) ||
        (is_in(char_at(value, 0), "{[") && text_has(value, TEXT("\":"))))
        return start;
    return scan_hide_extent(scan, start, end, ENDS_ENCLOSED);
}

static bool is_scheme(Text word) {
    return IS_ONE_OF(word, "apikey", "aws4-hmac-sha256", "basic", "bearer", "bot", "digest", "key",
                     "negotiate", "ntlm", "oauth", "ssws", "token");
}

static size_t scan_bare_value(TextScan *scan, size_t at, NameKind kind) {
    Text text = scan->text;
    size_t end = bare_end(scan, at);
    if (char_at(text, end) == ' ' && is_scheme(text_between(text, at, end))) {
        at = skip_while(text, end, is_blank);
        end = bare_end(scan, at);
        kind = kind == NAME_DOUBTFUL ? kind : NAME_SECRET;
    }
    if (kind == NAME_DOUBTFUL)
        return hide_if_random(scan, at, end);
    size_t after = kind == NAME_COOKIE ? scan_cookies(scan, at, text.size, ENDS_BARE) : at;
    Text value = text_between(text, at, end);
    if (after > at || is_syntax(value) || (kind == NAME_COOKIE && !word_looks_made_up(value)))
        return after;
    Ending ending = ending_at(text, end);
    for (; text_has_at(text, end, TEXT("\\ ")); ending = ENDS_ENCLOSED)
        end = bare_end(scan, end + strlen("\\ "));
    after = scan_hide_extent(scan, at, end, ending);
    /* That may have been the name of a scheme that is not known here. */
    bool may_go_on = kind == NAME_AUTHORIZATION && after == end && char_at(text, end) == ' ';
    return may_go_on ? hide_if_random(scan, end + 1, bare_end(scan, end + 1)) : after;
}

/* Sets `next` to the position after the closing quote, if all between the quotes was masked. */
static size_t scan_quoted_value(TextScan *scan, size_t at, NameKind kind, size_t *next) {
    Text quote = {scan->text.data + at, quote_size(scan->text, at)};
    size_t start = at + quote.size;
    if (text_has_at(scan->text, start, quote))
        return start + quote.size;
    size_t end = quote.size == 1 && closes_a_quote(scan, at) ? 0 : closing_quote(scan, quote, start);
    if (!end)
        return scan_bare_value(scan, start, kind);
    size_t after = hide_enclosed(scan, start, end, kind);
    *next = after == end ? end + quote.size : 0;
    return after;
}

size_t scan_value(TextScan *scan, size_t at, NameKind kind) {
    Text text = scan->text;
    bool is_list = char_at(text, at) == '[' && quote_size(text, skip_while(text, at + 1, is_blank));
    size_t start = is_list ? skip_while(text, at + 1, is_blank) : at;
    start += text_has_at(text, start, TEXT("$'"));
    if (!quote_size(text, start))
        return scan_bare_value(scan, at, kind);
    for (;;) {
        size_t next = 0;
        at = scan_quoted_value(scan, start, kind, &next);
        if (!is_list || !next || char_at(text, next) != ',')
            return at;
        start = skip_while(text, next + 1, is_blank);
        if (!quote_size(text, start))
            return at;
    }
}

size_t scan_whole_value(TextScan *scan, NameKind kind) {
    return hide_enclosed(scan, 0, scan->text.size, kind);
}

static bool is_phrase_char(char c) {
    return is_alphanumeric(c) || (unsigned char)c >= 0x80 || is_in(c, " -_.!?@");
}

size_t scan_line_value(TextScan *scan, size_t at, NameKind kind) {
    Text text = scan->text;
    size_t end = skip_while(text, at, is_phrase_char), first = skip_while(text, at, is_word_char);
    bool is_phrase = kind == NAME_PASSWORD && ending_at(text, end) == ENDS_WITH_LINE &&
                     !is_keyword(text_between(text, at, first));
    size_t after = is_phrase ? scan_hide_extent(scan, at, end, ENDS_WITH_LINE) : at;
    return after > at ? after : scan_value(scan, at, kind);
}

size_t scan_likely_value(TextScan *scan, size_t at) {
    if (quote_size(scan->text, at))
        return scan_value(scan, at, NAME_SECRET);
    Text word = text_between(scan->text, at, bare_end(scan, at));
    bool is_setting = char_at(word, skip_while(word, 0, is_lower)) == '=';
    return word_looks_made_up(word) && !word_is_option(word) && !is_setting
               ? scan_value(scan, at, NAME_SECRET)
               : at;
}

static bool is_user_char(char c) {
    return is_word_char(c) || is_in(c, ".@+/$");
}

size_t scan_user_and_password(TextScan *scan, size_t at) {
    Text text = scan->text, quote = {text.data + at, quote_size(text, at)};
    size_t user = at + quote.size, colon = skip_while(text, user, is_user_char);
    if (char_at(text, colon) != ':' || char_at(text, colon + 1) == '/')
        return at;
    size_t end = quote.size && !closes_a_quote(scan, at) ? closing_quote(scan, quote, colon) : 0;
    /* `-u KEY:` sends a key with no password. */
    if (!is_bare_char(char_at(text, colon + 1)))
        return scan_hide_extent(scan, user, colon, ENDS_BARE);
    return end ? scan_hide_extent(scan, colon + 1, end, ENDS_ENCLOSED)
               : scan_bare_value(scan, colon + 1, NAME_SECRET);
}
