/* Reads a text word by word, and asks of each whether it is a secret, or the name of one. */
#include "broker/audit/mask/scan.h"

enum {
    WORD_COST = 10,
    NAME_COST = 24,
};

static NameKind kind_of_name(TextScan *scan, Text name) {
    masker_spend(scan->masker, NAME_COST + 2 * (name.size < 128 ? name.size : 128));
    return name_kind(scan->masker->rules, name, &scan->masker->work);
}

/* The name with the word before it, if it may be the end of one such as `API key` or `card number`. */
static Text whole_name(Text text, size_t start, size_t end) {
    Text name = text_between(text, start, end);
    if (char_at(text, start - 1) != ' ' || !IS_ONE_OF(name, "code", "is", "key", "number", "phrase"))
        return name;
    for (start--; is_letter(char_at(text, start - 1));)
        start--;
    return text_between(text, start, end);
}

static NameKind kind_of(TextScan *scan, size_t start, size_t end) {
    Text text = scan->text, name = text_between(text, start, end);
    NameKind kind = kind_of_name(scan, whole_name(text, start, end));
    if (start < scan->block_end && (kind == NAME_ORDINARY || kind == NAME_DOUBTFUL) &&
        char_at(text, end + quote_size(text, end)) == ':')
        return NAME_SECRET;
    if (kind != NAME_ORDINARY)
        return kind;
    /* OAuth's ?code=, the `response` of Digest, and a session in a URL. */
    if (char_at(text, end) == '=' && IS_ONE_OF(name, "code", "response", "sid", "sessionid", "appid"))
        return NAME_DOUBTFUL;
    return scan->is_secret && is_quote(char_at(text, end)) ? NAME_SECRET : kind;
}

static bool starts_line(Text text, size_t at) {
    while (at && is_in(text.data[at - 1], " \t-"))
        at--;
    return !at || (text.data[at - 1] == '\n' && char_at(text, at - 2) != '\\');
}

/* Past the type in `name: str = "x"`, or 0. */
static size_t after_type(Text text, size_t at) {
    size_t end = skip_while(text, at, is_letter);
    return end > at && text_has_at(text, end, TEXT(" = ")) && quote_size(text, end + 3) ? end + 3 : 0;
}

/* `name: value`, where `colon` is past any quote that closes the name. */
static size_t scan_after_colon(TextScan *scan, size_t start, size_t colon, NameKind kind) {
    Text text = scan->text;
    size_t at = skip_while(text, colon + 1, is_blank);
    if (is_in(char_at(text, at), "|>\r\n") ||
        (char_at(text, at) == '{' && is_in(char_at(text, at + 1), "\\\"' \r\n")))
        return scan_block(scan, start, at, kind);
    if (after_type(text, at))
        return scan_value(scan, after_type(text, at), kind);
    if (at > colon + 1)
        return starts_line(text, start) ? scan_line_value(scan, at, kind) : scan_value(scan, at, kind);
    /* secret:prod-db and arn:aws:secretsmanager:eu-west-1 name a resource. */
    Text name = text_between(text, start, colon);
    bool is_resource =
        char_at(text, start - 1) == ':' || char_at(text, at) == ':' ||
        (kind == NAME_SECRET && skip_while(name, 0, is_lower) == name.size && !text_is(name, "pass"));
    return scan_value(scan, at, is_resource && !quote_size(text, at) ? NAME_DOUBTFUL : kind);
}

/* `name=value`, and the `:=`, `==` and `=>` of programs. */
static size_t scan_after_equals(TextScan *scan, size_t start, size_t equals, NameKind kind) {
    Text text = scan->text;
    bool is_doubled = is_in(char_at(text, equals + 1), "=>");
    size_t after = equals + 1 + is_doubled, at = skip_while(text, after, is_blank);
    if (is_doubled || text.data[equals] == ':')
        return quote_size(text, at) ? scan_value(scan, at, kind) : after;
    /* To a shell, `TOKEN= reboot` is an empty value and a command. */
    if (at > after && !is_blank(text.data[equals - 1]))
        return after;
    if (at > after && kind == NAME_PASSWORD && starts_line(text, start) && is_phrase(text, at))
        return scan_line_value(scan, at, kind);
    /* In `token = first + second`, the value is code. */
    bool goes_on =
        at > after && kind > NAME_DOUBTFUL && is_in(char_at(text, skip_while(text, at, is_word_char)), " ,");
    return goes_on ? scan_likely_value(scan, at) : scan_value(scan, at, kind);
}

/* In `name: DB_PASSWORD` then `value: x`, the first line names the second. */
static NameKind kind_in_pair(TextScan *scan, Text name, size_t sign, NameKind kind) {
    Text text = scan->text;
    NameKind named = scan->next_value;
    scan->next_value = NAME_ORDINARY;
    if (name_holds_a_value(name)) {
        if (!name_hides(named))
            named = kind_of_name(scan, name_after_value(scan, skip_while(text, sign + 1, is_blank)));
        return name_hides(named) ? named : kind;
    }
    if (name_holds_a_name(name)) {
        size_t start = skip_while(text, sign + 1, is_blank);
        start += quote_size(text, start);
        scan->next_value =
            kind_of_name(scan, text_between(text, start, skip_while(text, start, is_word_char)));
    }
    return kind;
}

/* In `sudo -p --password wipe`, the name is only the argument of -p, and a command follows. */
static bool may_be_an_argument(const TextScan *scan, size_t start) {
    Text text = scan->text;
    while (scan->is_wrapped && is_in(char_at(text, start - 1), " \t,\"'"))
        start--;
    while (scan->is_wrapped && is_letter(char_at(text, start - 1)))
        start--;
    return scan->is_wrapped && char_at(text, start - 1) == '-' && is_in(char_at(text, start - 2), " \t\"'");
}

static size_t scan_setting(TextScan *scan, size_t start, size_t end, size_t sign) {
    Text text = scan->text;
    NameKind kind = kind_in_pair(scan, text_between(text, start, end), sign, kind_of(scan, start, end));
    if (!name_hides(kind)) {
        size_t after = sign == end && text.data[sign] == ':' ? scan_go_address(scan, sign + 1) : end;
        return after > sign + 1 ? after : end;
    }
    if (is_blank(char_at(text, sign + 1)) && !is_quote(char_at(text, start - 1)) &&
        may_be_an_argument(scan, start))
        kind = NAME_DOUBTFUL;
    if (text.data[sign] == ':' && char_at(text, sign + 1) != '=')
        return scan_after_colon(scan, start, sign, kind);
    return scan_after_equals(scan, start, sign, kind);
}

/* token%3Dabc%26page%3D2, in a URL that is the parameter of another. */
static size_t scan_encoded_setting(TextScan *scan, size_t start, size_t end) {
    Text text = scan->text;
    if (kind_of(scan, start, end) <= NAME_DOUBTFUL)
        return end;
    size_t at = end + strlen("%3D"), stop = at;
    while (is_word_char(char_at(text, stop)) || char_at(text, stop) == '.' ||
           (char_at(text, stop) == '%' && text_has_at(text, stop, TEXT("%25"))))
        stop++;
    return scan_hide_extent(scan, at, stop, ENDS_BARE);
}

/* A word that only blanks part from its value, which is at `at`. */
static size_t scan_after_blank(TextScan *scan, size_t start, size_t end, size_t at) {
    Text text = scan->text, word = text_between(text, start, end);
    if (word.data[0] == '-' && word.size > 2) {
        NameKind kind = kind_of(scan, start, end);
        bool has_value = char_at(text, at) != '-' && !text_starts_with(word, TEXT("--no-"));
        if (!name_hides(kind) || !has_value)
            return end;
        return scan_value(scan, at, may_be_an_argument(scan, start) ? NAME_DOUBTFUL : kind);
    }
    if (word.size >= strlen("basic") && IS_ONE_OF(word, "basic", "bearer"))
        return quote_size(text, at) ? end : scan_likely_value(scan, at);
    if (word.size <= strlen("secret") && IS_ONE_OF(word, "key", "secret", "token")) {
        bool has_link = text_has_at(text, at, TEXT("is "));
        return has_link && kind_of(scan, start, end) > NAME_DOUBTFUL
                   ? scan_likely_value(scan, at + strlen("is "))
                   : scan_value(scan, at, NAME_DOUBTFUL);
    }
    if (text_equal(word, TEXT("echo")))
        return scan_piped_password(scan, at);
    if (word.size >= strlen("password") &&
        IS_ONE_OF(word, "password", "passphrase", "identified", "masterauth", "requirepass",
                  "mysql_native_password", "caching_sha2_password")) {
        Text next = text_between(text, at, skip_while(text, at, is_letter));
        bool has_link = IS_ONE_OF(next, "by", "is", "to") && char_at(text, at + next.size) == ' ';
        if (word.size == strlen("identified") && ascii_lower(word.data[0]) == 'i' && !has_link)
            return end;
        return scan_likely_value(scan, has_link ? at + next.size + 1 : at);
    }
    /* `aws configure set aws_secret_access_key x`, and `ENV API_TOKEN x` */
    bool is_name = (memchr(word.data, '_', word.size) || memchr(word.data, '-', word.size)) &&
                   char_at(text, start - 1) != '$';
    return is_name && kind_of(scan, start, end) > NAME_DOUBTFUL ? scan_likely_value(scan, at) : end;
}

static bool is_in_quotes(char c) {
    return !is_quote(c) && !is_line_end(c);
}

/* ("API_KEY", "x") has two items and a capital, unlike a list of columns. ["API_KEY", "HOME"] is two names.
 */
static bool is_pair(Text text, size_t name, size_t value) {
    size_t end = skip_while(text, value, is_in_quotes);
    return is_in(char_at(text, name - 2), "([") && is_upper(text.data[name]) &&
           is_in(char_at(text, end + 1), ")]") && !word_is_variable(text_between(text, value, end));
}

/* A list in a text: ['--password', 'x'] or ("API_KEY", "x"). */
static size_t scan_after_comma(TextScan *scan, size_t start, size_t end, size_t comma) {
    Text text = scan->text;
    size_t at = skip_while(text, comma + 1, is_blank), quote = quote_size(text, at);
    if (!quote || !is_quote(char_at(text, start - 1)) || char_at(text, at + quote) == '-')
        return end;
    NameKind kind = kind_of(scan, start, end);
    if (!name_hides(kind) || scan->is_secret)
        return end;
    bool is_named =
        text.data[start] == '-' ? !may_be_an_argument(scan, start) : is_pair(text, start, at + quote);
    size_t after = scan_value(scan, at, is_named ? kind : NAME_DOUBTFUL);
    return scan->copied > at ? after : end;
}

/* <password>, <ns:password a="b"> or <property name="password"> */
static bool names_an_element(Text text, size_t start, size_t end) {
    return is_in(char_at(text, start - 1), "<:") ? is_in(char_at(text, end), "> ")
                                                 : text_has_at(text, end, TEXT("\">"));
}

static size_t scan_name(TextScan *scan, size_t start, size_t end) {
    Text text = scan->text;
    char after = char_at(text, end);
    if (after == ':' && text_has_at(text, end, TEXT("://")))
        return scan_url(scan, text_between(text, start, end), end + strlen("://"));
    if (after == ':' && text_has_at(text, end, TEXT(":\\/\\/")))
        return scan_url(scan, text_between(text, start, end), end + strlen(":\\/\\/"));
    if (names_an_element(text, start, end) && kind_of(scan, start, end) > NAME_DOUBTFUL) {
        size_t at = scan_element(scan, end);
        if (at > end)
            return at;
    }
    if (after == '%' && (text_has_at(text, end, TEXT("%3D")) || text_has_at(text, end, TEXT("%3d"))))
        return scan_encoded_setting(scan, start, end);
    size_t closed = end + quote_size(text, end);
    closed += char_at(text, closed) == ']' ? 1 : text_has_at(text, closed, TEXT("%5D")) ? strlen("%5D") : 0;
    size_t next = skip_while(text, closed, is_blank);
    char sign = char_at(text, next);
    if (sign == '=' || (sign == ':' && (next == closed || closed > end || char_at(text, next + 1) == '=')))
        return scan_setting(scan, start, end, next);
    if (sign == ':' && kind_of(scan, start, end) > NAME_DOUBTFUL)
        return scan_likely_value(scan, skip_while(text, next + 1, is_blank));
    if (sign == ',' && closed > end)
        return scan_after_comma(scan, start, end, next);
    return closed == end && next > end ? scan_after_blank(scan, start, end, next) : end;
}

static size_t scan_word(TextScan *scan, size_t start, size_t end) {
    Text word = text_between(scan->text, start, end);
    size_t at = scan_token(scan, start, end);
    if (at == start && word.data[0] == '-')
        at = text_is(word, "-----BEGIN") ? scan_private_key(scan, end) : scan_short_option(scan, start, end);
    if (at > start)
        return at;
    scan->is_in_key &= !text_equal(word, TEXT("-----END"));
    if (char_at(scan->text, start - 1) != '.' &&
        (end == scan->text.size || is_blank(scan->text.data[end]) || is_quote(scan->text.data[end])))
        scan_note_program(scan, word);
    return scan_name(scan, start, end);
}

/* Passes what is no word. The n of \n and the 20 of %20 start none. */
static size_t skip_to_word(TextScan *scan, Text text, size_t at) {
    for (; at < text.size && !is_word_char(text.data[at]); at++) {
        char c = text.data[at], next = char_at(text, at + 1);
        if (c == '\\' && (next == 'n' || next == 'r' || next == 't' || next == '\n'))
            at++;
        else if (c == '%' && is_in(next, "0235") && is_alphanumeric(char_at(text, at + 2)))
            at += 2;
        else if (c == ';' || c == '|' || c == '\n' || (c == '&' && next == '&')) {
            scan->program = NULL;
            scan->is_wrapped = false;
        }
    }
    return at;
}

void scan_rest(TextScan *scan, size_t at) {
    Text text = scan->text;
    while (at < text.size) {
        /* It looks no further than the work would pay for. */
        size_t reach = at + scan->masker->work.left;
        Text near = {text.data, reach < text.size ? reach : text.size};
        size_t start = skip_to_word(scan, near, at), end = skip_while(near, start, is_word_char);
        if (!masker_spend(scan->masker, WORD_COST + end - at)) {
            scan_hide(scan, at, text.size);
            return;
        }
        at = start < end ? scan_word(scan, start, end) : end;
    }
}
