/* Secrets that their own shape gives away: tokens with a known prefix, passwords in URLs, and private keys.
 */
#include "broker/audit/mask/scan.h"

enum {
    /* Of a token or a URL's password. */
    MAX_SHAPE_BYTES = 64 << 10,
};

typedef struct TokenShape {
    Text prefix;
    size_t least;       /* characters after the prefix */
    const char *others; /* what it may hold beside letters, digits, - and _ */
} TokenShape;

#define TOKEN(prefix, least, others)                                                                         \
    { {prefix, sizeof(prefix) - 1}, least, others }

static const TokenShape TOKENS[] = {
    TOKEN("AKIA", 16, ""),     TOKEN("ASIA", 16, ""),       TOKEN("AIza", 20, ""),
    TOKEN("GOCSPX-", 16, ""),  TOKEN("ya29.", 20, "."),     TOKEN("ghp_", 8, ""),
    TOKEN("gho_", 8, ""),      TOKEN("ghu_", 8, ""),        TOKEN("ghs_", 8, ""),
    TOKEN("ghr_", 8, ""),      TOKEN("github_pat_", 8, ""), TOKEN("glpat-", 8, "."),
    TOKEN("glrt-", 16, ""),    TOKEN("glsa_", 16, ""),      TOKEN("gsk_", 20, ""),
    TOKEN("sk-", 8, ""),       TOKEN("sk_live_", 8, ""),    TOKEN("sk_test_", 8, ""),
    TOKEN("rk_live_", 8, ""),  TOKEN("rk_test_", 8, ""),    TOKEN("whsec_", 8, "+/="),
    TOKEN("xoxa-", 8, ""),     TOKEN("xoxb-", 8, ""),       TOKEN("xoxc-", 8, ""),
    TOKEN("xoxe-", 8, ""),     TOKEN("xoxp-", 8, ""),       TOKEN("xoxr-", 8, ""),
    TOKEN("xoxs-", 8, ""),     TOKEN("xapp-", 16, ""),      TOKEN("xai-", 32, ""),
    TOKEN("npm_", 30, ""),     TOKEN("pypi-", 32, ""),      TOKEN("pplx-", 32, ""),
    TOKEN("hf_", 30, ""),      TOKEN("hvs.", 20, ""),       TOKEN("SG.", 20, "."),
    TOKEN("shpat_", 16, ""),   TOKEN("shpss_", 16, ""),     TOKEN("sq0atp-", 16, ""),
    TOKEN("sq0csp-", 16, ""),  TOKEN("dop_v1_", 16, ""),    TOKEN("dckr_pat_", 16, ""),
    TOKEN("dapi", 32, ""),     TOKEN("lin_api_", 16, ""),   TOKEN("ntn_", 30, ""),
    TOKEN("r8_", 30, ""),      TOKEN("sbp_", 30, ""),       TOKEN("tskey-", 16, ""),
    TOKEN("ATATT", 30, "="),   TOKEN("PMAK-", 30, ""),      TOKEN("AGE-SECRET-KEY-", 16, ""),
    TOKEN("eyJ", 16, "."),     TOKEN("rk_prod_", 8, ""),    TOKEN("sk_prod_", 8, ""),
    TOKEN("nvapi-", 20, ""),   TOKEN("tvly-", 20, ""),      TOKEN("lsv2_", 20, ""),
    TOKEN("pcsk_", 20, ""),    TOKEN("sntrys_", 20, "+/="), TOKEN("sntryu_", 20, ""),
    TOKEN("dp.pt.", 20, ""),   TOKEN("dp.st.", 20, "."),    TOKEN("figd_", 20, ""),
    TOKEN("xkeysib-", 20, ""), TOKEN("sb_secret_", 16, ""), TOKEN("shpca_", 16, ""),
    TOKEN("shppa_", 16, ""),   TOKEN("hvb.", 20, ""),       TOKEN("gldt-", 16, ""),
    TOKEN("glptt-", 16, ""),   TOKEN("pul-", 40, ""),       TOKEN("NRAK-", 20, ""),
    TOKEN("pat-na1-", 30, ""), TOKEN("pat-eu1-", 30, ""),
};

/* In a name such as sk-learn-model-selection, there is no capital or digit. */
static bool has_capital_or_digit(Text text) {
    for (size_t i = 0; i < text.size; i++)
        if (is_upper(text.data[i]) || is_digit(text.data[i]))
            return true;
    return false;
}

static bool is_lower_or_dash(char c) {
    return is_lower(c) || c == '-';
}

static size_t token_end(TextScan *scan, const TokenShape *shape, size_t start) {
    Text text = scan->text;
    size_t body = start + shape->prefix.size, end = body;
    while (end - body < MAX_SHAPE_BYTES &&
           (is_word_char(char_at(text, end)) || is_in(char_at(text, end), shape->others)))
        end++;
    masker_spend(scan->masker, 3 * (end - start));
    while (text.data[end - 1] == '.' && end > body)
        end--;
    Text rest = text_between(text, body, end);
    bool is_words = !has_capital_or_digit(rest) && (rest.size < 12 || memchr(rest.data, '-', rest.size) ||
                                                    memchr(rest.data, '_', rest.size));
    /* Any JSON starts so in base64; a web token has dots. */
    bool is_plain_base64 = shape->prefix.data[0] == 'e' && !memchr(rest.data, '.', rest.size);
    return rest.size < shape->least || is_words || is_plain_base64 ? start : end;
}

/* A model can give a host or a mailbox a name that starts as a token does. */
static bool is_part_of_address(Text text, size_t start, size_t end) {
    enum {
        MAX_ADDRESS = 320
    };
    size_t stop = end;
    while (stop - end < MAX_ADDRESS &&
           (is_word_char(char_at(text, stop)) || is_in(char_at(text, stop), ".@+")))
        stop++;
    bool has_label = char_at(text, end) == '.' && skip_while(text, end + 1, is_lower_or_dash) > end + 1;
    return char_at(text, start - 1) == '@' || (start >= 3 && text_has_at(text, start - 3, TEXT("://"))) ||
           has_label || word_host_size(text_between(text, start, stop));
}

/* A line of a private key that stands in a comment, or in a string of its own. */
static size_t scan_key_line(TextScan *scan, size_t start) {
    Text line = text_between(scan->text, start, skip_while(scan->text, start, is_base64));
    masker_spend(scan->masker, 2 * line.size);
    size_t end = start + line.size;
    bool is_whole = !is_in(char_at(scan->text, end), ".@-_") || text_has_at(scan->text, end, TEXT("..."));
    return is_whole && word_looks_random(line) && !is_part_of_address(scan->text, start, end)
               ? scan_hide(scan, start, end)
               : start;
}

size_t scan_card_number(TextScan *scan, size_t start) {
    enum {
        SIZE = sizeof "4111 1111 1111 1111" - 1
    };
    Text text = scan->text;
    char gap = char_at(text, start + 4);
    bool is_grouped = is_in(gap, " -") && char_at(text, start + 9) == gap &&
                      char_at(text, start + 14) == gap && text.size - start >= SIZE &&
                      !is_word_char(char_at(text, start + SIZE));
    return is_grouped && word_is_card_number(text_between(text, start, start + SIZE))
               ? scan_hide(scan, start, start + SIZE)
               : start;
}

size_t scan_token(TextScan *scan, size_t start, size_t end) {
    Text text = scan->text, word = text_between(text, start, end);
    size_t after = scan->is_in_key ? scan_key_line(scan, start) : start;
    /* In an account's number, such as DE89 3704 ..., the fours have a word before them. */
    if (after == start && is_in(word.data[0], "3456") &&
        !(char_at(text, start - 1) == ' ' && is_digit(char_at(text, start - 2))))
        after = scan_card_number(scan, start);
    if (after > start)
        return after;
    if (word.size < strlen("sk-12345678") && (word.size > strlen("ya29") || char_at(text, end) != '.'))
        return start;
    masker_spend(scan->masker, COUNT_OF(TOKENS) / 2);
    size_t stop = start;
    for (const TokenShape *shape = TOKENS; shape < TOKENS + COUNT_OF(TOKENS) && stop == start; shape++)
        if (shape->prefix.data[0] == word.data[0] && text_has_at(text, start, shape->prefix))
            stop = token_end(scan, shape, start);
    if (stop == start && scan->is_secret && word_looks_random(word))
        stop = end;
    return stop == start || is_part_of_address(text, start, stop) ? start : scan_hide(scan, start, stop);
}

static bool is_url_char(char c) {
    return (unsigned char)c > ' ' && !is_in(c, "\"'`<>\\");
}

static bool is_user_char(char c) {
    return is_url_char(c) && !is_in(c, ":/?#[");
}

static bool is_port(Text text, size_t at) {
    size_t end = skip_while(text, at, is_digit);
    return is_in(char_at(text, end), "/?#,") || !is_url_char(char_at(text, end));
}

/* The @ before the host, or 0. A database's password may hold any character; a browser's ends at / ? or #. */
static size_t password_end(TextScan *scan, size_t start, bool is_web) {
    Text text = scan->text;
    size_t found = 0, at = start;
    for (; at - start < MAX_SHAPE_BYTES && is_url_char(char_at(text, at)); at++) {
        if (is_in(text.data[at], "/?#") && (is_web || found))
            break;
        if (text.data[at] != '@')
            continue;
        found = at;
        size_t host = at + 1;
        while (is_word_char(char_at(text, host)) || char_at(text, host) == '.')
            host++;
        /* Readers differ on which @ counts, so the first that a host follows is taken. */
        if (word_host_size(text_between(text, at + 1, host)))
            break;
    }
    masker_spend(scan->masker, 4 * (at - start));
    return found;
}

/* The last part of a web hook's URL is all that it takes to use it. */
static size_t scan_hook(TextScan *scan, size_t host) {
    static const char *const HOOKS[] = {"hooks.slack.com/services/", "discord.com/api/webhooks/",
                                        "discordapp.com/api/webhooks/", "api.telegram.org/bot"};
    Text text = scan->text;
    for (size_t i = 0; i < COUNT_OF(HOOKS); i++) {
        if (!text_has_at(text, host, text_of(HOOKS[i])))
            continue;
        size_t start = host + strlen(HOOKS[i]), end = skip_while(text, start, is_word_char);
        for (bool is_last = false; !is_last && is_in(char_at(text, end), "/:");) {
            start = end + 1;
            is_last = text.data[end] == ':';
            end = skip_while(text, start, is_word_char);
            is_last |= end - start >= 20;
        }
        return word_looks_made_up(text_between(text, start, end)) ? scan_hide(scan, start, end) : host;
    }
    return host;
}

/* What stands right before a URL's @ is no host. After one operator it is no command, as the @ is joined to
 * it. */
static bool is_only_a_password(Text password) {
    size_t operators = 0;
    for (size_t i = 0; i < password.size; i++)
        if (!is_word_char(password.data[i]) && password.data[i] != '.')
            operators += is_in(password.data[i], "&;|") ? 1 : 2;
    return operators < 2;
}

size_t scan_url(TextScan *scan, Text scheme, size_t authority) {
    Text text = scan->text;
    /* Looking further than the work can pay for would only hold the loop. */
    Text affordable = text_cut(text, authority + (size_t)scan->masker->work.left);
    size_t colon = skip_while(affordable, authority, is_user_char);
    Text user = text_between(text, authority, colon);
    masker_spend(scan->masker, 4 * user.size + 32);
    const char *at_sign = memchr(user.data, '@', user.size);
    bool has_password = char_at(text, colon) == ':' && !is_port(text, colon + 1);
    user.size = at_sign ? (size_t)(at_sign - user.data) : user.size;
    size_t end =
        has_password ? password_end(scan, colon + 1, IS_ONE_OF(scheme, "http", "https", "ws", "wss")) : 0;
    if (!end && !at_sign)
        return scan_hook(scan, authority);
    /* A token may stand in the user's place. */
    size_t at = authority;
    if (skip_while(user, 0, is_word_char) == user.size && word_looks_generated(user))
        at = scan_hide(scan, authority, authority + user.size);
    if (end && is_only_a_password(text_between(text, colon + 1, end)))
        return scan_hide(scan, colon + 1, end);
    return end ? scan_hide_extent(scan, colon + 1, end, ENDS_WITH_LINE) : at;
}

size_t scan_go_address(TextScan *scan, size_t password) {
    enum {
        MAX_PASSWORD = 128
    };
    Text text = scan->text;
    for (size_t at = password; at - password < MAX_PASSWORD && is_url_char(char_at(text, at)); at++) {
        if (text.data[at] == '@' && text_has_at(text, at, TEXT("@tcp(")))
            return scan_hide_extent(scan, password, at, ENDS_WITH_LINE);
        masker_spend(scan->masker, 2);
    }
    return password;
}

/* Also passes line ends that are written as \n. */
static size_t skip_space(Text text, size_t at) {
    for (;; at++) {
        size_t letter = at;
        while (letter - at < 4 && char_at(text, letter) == '\\')
            letter++;
        if (letter > at && is_in(char_at(text, letter), "nr"))
            at = letter;
        else if (!is_in(char_at(text, at), " \t\r\n"))
            return at;
    }
}

static bool is_header_char(char c) {
    return is_word_char(c) || is_in(c, " ,.");
}

static size_t skip_key_headers(Text text, size_t at) {
    for (;;) {
        at = skip_space(text, at);
        size_t colon = skip_while(text, at, is_word_char);
        if (char_at(text, colon) != ':' ||
            !IS_ONE_OF(text_between(text, at, colon), "comment", "dek-info", "proc-type", "version"))
            return at;
        at = skip_while(text, colon + 1, is_header_char);
    }
}

/* Whatever else follows a key's first line, a command perhaps, ends the mask. */
static bool is_line_of_key(Text text, size_t start, size_t end) {
    enum {
        FULL_LINE = 40
    };
    Text line = text_between(text, start, end);
    size_t next = skip_space(text, end);
    bool is_last = text_has_at(text, next, TEXT("-----END"));
    bool is_alone = end == text.size || is_quote(text.data[end]) || (next > end && !is_blank(text.data[end]));
    return has_capital_or_digit(line) && !word_is_command(line) && !word_is_path(line) &&
           (is_last || is_alone || (next > end && line.size >= FULL_LINE));
}

static bool is_label_char(char c) {
    return is_upper(c) || is_digit(c) || c == ' ';
}

size_t scan_private_key(TextScan *scan, size_t at) {
    Text text = scan->text;
    size_t label_end = skip_while(text, at, is_label_char);
    if (!text_has(text_between(text, at, label_end), TEXT("PRIVATE KEY")) ||
        !text_has_at(text, label_end, TEXT("-----")))
        return at;
    scan->is_in_key = true;
    size_t start = skip_key_headers(text, label_end + strlen("-----")), end = start;
    for (size_t line = start, stop; is_line_of_key(text, line, stop = skip_while(text, line, is_base64));) {
        end = stop;
        line = skip_space(text, stop);
        if (!masker_spend(scan->masker, 32))
            break;
    }
    return end > start ? scan_hide(scan, start, end) : label_end;
}
