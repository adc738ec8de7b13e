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
        else if (!scan->open_quote && c == '\'' && is_letter(char_at(scan->text, i - 1)))
            scan->met_apostrophe = true;
        else if (!scan->open_quote)
            scan->open_quote = c;
    }
    return scan->open_quote == scan->text.data[at];
}

/* The two ways in which a shell's single quotes hold one. */
static size_t spliced_quote_size(Text text, size_t at) {
    return text_has_at(text, at, TEXT("'\\''")) ? 4 : text_has_at(text, at, TEXT("'\"'\"'")) ? 5 : 0;
}

/* Quotes hold only data in a text that nothing reads twice, and in which it is plain where they start. */
static Ending ending_in_quotes(TextScan *scan) {
    Text text = scan->text;
    if (scan->knows_quoted)
        return scan->quoted;
    scan->knows_quoted = true;
    scan->quoted = ENDS_AS_DATA;
    masker_spend(scan->masker, 2 * text.size);
    for (size_t at = 0, end; at<text.size; at = end> at ? end : at + 1) {
        end = skip_while(text, at, is_word_char);
        Text word = text_between(text, at, end);
        if (text_equal(word, TEXT("eval")))
            return scan->quoted = ENDS_WITH_LINE;
        if (word.size ? word_runs_text(word) : is_in(text.data[at], "$`\\#<"))
            scan->quoted = ENDS_ENCLOSED;
    }
    return scan->quoted;
}

/* Where the same quote stands again on that line, or 0. */
static size_t closing_quote(TextScan *scan, Text quote, size_t start) {
    Text text = scan->text;
    size_t at = start;
    for (; at < text.size && !is_line_end(text.data[at]); at++) {
        char c = text.data[at];
        bool escapes =
            quote.size == 1 && (quote.data[0] == '"' ? c == '\\' : text_has_at(text, at, TEXT("''")));
        size_t spliced = quote.size == 1 && quote.data[0] == '\'' ? spliced_quote_size(text, at) : 0;
        if (spliced || escapes)
            at += spliced ? spliced - 1 : 1;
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
    Text text = scan->text;
    size_t end = skip_while(text, start, is_bare_char);
    /* In a file of settings, an apostrophe or a backslash can be part of a value that ends its line. */
    if (end > start && is_in(char_at(text, end), "'\\") && is_alphanumeric(char_at(text, end + 1)) &&
        !text_has_at(text, end, TEXT("\\n")) && !text_has_at(text, end, TEXT("\\r"))) {
        size_t rest = skip_while(text, end + 1, is_word_char);
        end = rest == text.size || is_line_end(text.data[rest]) ? rest : end;
    }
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
        if (equals == next || !masker_spend(scan->masker, equals - next))
            return at;
        /* A flag, such as Secure. */
        if (char_at(text, equals) == ';') {
            next = skip_while(text, equals + 1, is_blank);
            continue;
        }
        if (char_at(text, equals) != '=')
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

static size_t hide_enclosed(TextScan *scan, size_t start, size_t end, NameKind kind, Ending ending) {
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
    /* Only a password is likely to be a phrase with such marks in it. */
    bool is_odd = kind != NAME_PASSWORD && (text_has(value, TEXT("; ")) || text_has(value, TEXT("| ")));
    return scan_hide_extent(scan, start, end, is_odd && ending == ENDS_AS_DATA ? ENDS_ENCLOSED : ending);
}

static bool is_scheme(Text word) {
    return text_is(word, "AWS") || IS_ONE_OF(word, "apikey", "aws4-hmac-sha256", "basic", "bearer", "bot",
                                             "digest", "key", "negotiate", "ntlm", "oauth", "ssws", "token");
}

/* Whether the quote before that position is likelier to open a value than to close one. */
static bool starts_value(Text text, size_t at) {
    return is_alphanumeric(char_at(text, at)) || text_has_at(text, at, TEXT(MASK));
}

static size_t scan_bare_value(TextScan *scan, size_t at, NameKind kind) {
    Text text = scan->text;
    size_t end = scan_card_number(scan, at);
    if (end > at)
        return end;
    end = bare_end(scan, at);
    if (char_at(text, end) == ' ' && is_scheme(text_between(text, at, end))) {
        at = skip_while(text, end, is_blank);
        end = bare_end(scan, at);
        kind = kind == NAME_DOUBTFUL ? kind : NAME_SECRET;
        /* `OAuth oauth_token="x"` has settings of its own. */
        if (char_at(text, end - 1) == '=' && quote_size(text, end) &&
            starts_value(text, end + quote_size(text, end)))
            return at;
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
    if (text_has_at(scan->text, at, TEXT("\"\"\"")) || text_has_at(scan->text, at, TEXT("'''")))
        at += 2;
    size_t start = at + quote.size;
    if (text_has_at(scan->text, start, quote))
        return start + quote.size;
    size_t end = quote.size == 1 && closes_a_quote(scan, at) ? 0 : closing_quote(scan, quote, start);
    if (!end)
        return scan_bare_value(scan, start, kind);
    /* The value may run past the end of the quotes that it stands in. */
    bool is_unclear = scan->met_apostrophe ||
                      (scan->open_quote && memchr(scan->text.data + start, scan->open_quote, end - start));
    Ending ending = ending_in_quotes(scan);
    size_t after =
        hide_enclosed(scan, start, end, kind, is_unclear && ending == ENDS_AS_DATA ? ENDS_ENCLOSED : ending);
    *next = after == end ? end + quote.size : 0;
    return after;
}

size_t scan_value(TextScan *scan, size_t at, NameKind kind) {
    Text text = scan->text;
    bool is_list = is_in(char_at(text, at), "[(") && quote_size(text, skip_while(text, at + 1, is_blank));
    size_t start = is_list ? skip_while(text, at + 1, is_blank) : at;
    /* $'x' in a shell, and b"x" or r"x" in a program. */
    start += text_has_at(text, start, TEXT("$'")) ||
             (is_in(char_at(text, start), "bfru") && is_quote(char_at(text, start + 1)) &&
              starts_value(text, start + 2));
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

size_t scan_whole_value(TextScan *scan, size_t at, NameKind kind) {
    return hide_enclosed(scan, at, scan->text.size, kind, scan->is_wrapped ? ENDS_ENCLOSED : ENDS_AS_DATA);
}

static bool is_phrase_char(char c) {
    return is_alphanumeric(c) || (unsigned char)c >= 0x80 || is_in(c, " -_.!?@#%^~");
}

bool is_phrase(Text text, size_t at) {
    return ending_at(text, skip_while(text, at, is_phrase_char)) == ENDS_WITH_LINE &&
           !is_keyword(text_between(text, at, skip_while(text, at, is_word_char)));
}

size_t scan_line_value(TextScan *scan, size_t at, NameKind kind) {
    Text text = scan->text;
    size_t after = kind == NAME_PASSWORD && is_phrase(text, at)
                       ? scan_hide_extent(scan, at, skip_while(text, at, is_phrase_char), ENDS_WITH_LINE)
                       : at;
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
    if (!is_in(char_at(text, colon), ":%") || char_at(text, colon + 1) == '/')
        return at;
    size_t end = quote.size && !closes_a_quote(scan, at) ? closing_quote(scan, quote, colon) : 0;
    /* `-u KEY:` sends a key with no password. */
    if (!is_bare_char(char_at(text, colon + 1)))
        return scan_hide_extent(scan, user, colon, ENDS_BARE);
    return end ? scan_hide_extent(scan, colon + 1, end, ENDS_ENCLOSED)
               : scan_bare_value(scan, colon + 1, NAME_SECRET);
}
