/*
 * A value counts as seen only if its tokens were, so a token must be whole: `team@shop.test`, `1,000.50`,
 * `2024-05-13` and `/etc/hosts` are one each, and none of them vouches for a piece of itself. Punctuation
 * that only surrounds a word, as in prose, Markdown, YAML or JSON, is a token of its own. So it hides no
 * word, and an argument cannot add any unseen.
 */
#include "broker/policy/provenance/tokens.h"

#include <stdint.h>

typedef enum Class {
    CLASS_SPACE,
    CLASS_MARK,
    CLASS_LETTER,    /* or a digit, or anything that is not known to be something else */
    CLASS_IDEOGRAPH, /* of a script that has no spaces, so each is a word */
} Class;

typedef struct Character {
    Class class;
    size_t size;
} Character;

enum {
    MAX_SCHEME = 32
};

static const struct {
    uint32_t first, last;
    Class class;
} RANGES[] = {
    {0x0085, 0x0085, CLASS_SPACE},     {0x00a0, 0x00a0, CLASS_SPACE},     {0x00a1, 0x00a5, CLASS_MARK},
    {0x00ab, 0x00ab, CLASS_MARK},      {0x00bb, 0x00bb, CLASS_MARK},      {0x00bf, 0x00bf, CLASS_MARK},
    {0x060c, 0x060c, CLASS_MARK},      {0x0e00, 0x0e7f, CLASS_IDEOGRAPH}, {0x2000, 0x200a, CLASS_SPACE},
    {0x2013, 0x2023, CLASS_MARK},      {0x2026, 0x2026, CLASS_MARK},      {0x2028, 0x2029, CLASS_SPACE},
    {0x202f, 0x202f, CLASS_SPACE},     {0x20a0, 0x20bf, CLASS_MARK},      {0x2190, 0x21ff, CLASS_MARK},
    {0x2500, 0x27bf, CLASS_MARK},      {0x3000, 0x3000, CLASS_SPACE},     {0x3001, 0x3011, CLASS_MARK},
    {0x3040, 0x9fff, CLASS_IDEOGRAPH}, {0xac00, 0xd7af, CLASS_IDEOGRAPH}, {0xff01, 0xff0c, CLASS_MARK},
    {0xff1a, 0xff1f, CLASS_MARK},      {0x1f300, 0x1faff, CLASS_MARK},
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_ascii_letter(char c) {
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

/* A loop that is inlined is several times as fast here as strchr(). */
static inline bool is_one_of(char c, const char *set) {
    while (*set && *set != c)
        set++;
    return *set;
}

/* NUL past either end. */
static char byte_at(Text text, size_t at) {
    return (char)(at < text.size ? text.data[at] : 0);
}

static Character wide_character_at(Text text, size_t at) {
    uint8_t lead = (uint8_t)text.data[at];
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || size > text.size - at)
        return (Character){CLASS_LETTER, 1};
    uint32_t code = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | ((uint8_t)text.data[at + i] & 0x3fU);
    for (size_t i = 0; i < COUNT_OF(RANGES) && code >= RANGES[i].first; i++)
        if (code <= RANGES[i].last)
            return (Character){RANGES[i].class, size};
    return (Character){CLASS_LETTER, size};
}

static inline Character character_at(Text text, size_t at) {
    char c = byte_at(text, at);
    if (is_ascii_letter(c) || is_digit(c) || c == '_')
        return (Character){CLASS_LETTER, 1};
    if ((uint8_t)c >= 0x80)
        return wide_character_at(text, at);
    return (Character){c == ' ' || (c >= '\t' && c <= '\r') || at >= text.size ? CLASS_SPACE : CLASS_MARK, 1};
}

static bool is_letter_at(Text text, size_t at) {
    return character_at(text, at).class == CLASS_LETTER;
}

static bool has_at(Text text, size_t at, Text part) {
    return text.size - at >= part.size && text_equal_folded((Text){text.data + at, part.size}, part);
}

/* A line break as a tool prints it inside a quoted string. */
static bool is_escape_at(Text text, size_t at) {
    return byte_at(text, at) == '\\' && is_one_of(byte_at(text, at + 1), "nrt");
}

/* The size of the `https://` or `mailto:` that starts here, or 0. */
static size_t scheme_at(Text text, size_t at) {
    size_t end = at;
    while (end - at < MAX_SCHEME &&
           (is_ascii_letter(byte_at(text, end)) ||
            (end > at && (is_digit(byte_at(text, end)) || byte_at(text, end) == '+'))))
        end++;
    if (end == at || byte_at(text, end) != ':')
        return 0;
    size_t size = end + 1 - at + (has_at(text, end, TEXT("://")) ? 2 : 0);
    bool needs_no_slashes = has_at(text, at, TEXT("mailto:")) || has_at(text, at, TEXT("http:")) ||
                            has_at(text, at, TEXT("https:"));
    bool has_more = character_at(text, at + size).class != CLASS_SPACE;
    return has_more && (needs_no_slashes || has_at(text, end, TEXT("://"))) ? size : 0;
}

static bool ends_link(Text text, size_t at, size_t open_brackets) {
    char c = byte_at(text, at);
    Class class = character_at(text, at).class;
    if (class != CLASS_MARK)
        return class == CLASS_SPACE;
    return (uint8_t)c >= 0x80 || is_one_of(c, "\"<>`|") || is_escape_at(text, at) ||
           (!open_brackets && is_one_of(c, ")]}")) || (c == '\'' && is_one_of(byte_at(text, at + 1), ",:"));
}

/*
 * A link goes on to a space, a quote or a bracket that it did not open, less the punctuation of its sentence.
 */
static size_t end_of_link(Text text, size_t at) {
    size_t end = at + 1;
    for (size_t open_brackets = 0; !ends_link(text, at, open_brackets);) {
        char c = text.data[at];
        open_brackets += is_one_of(c, "([{");
        open_brackets -= is_one_of(c, ")]}");
        at += character_at(text, at).size;
        if (!is_one_of(c, ".,;:!?'*\\"))
            end = at;
    }
    return end > at ? at : end;
}

typedef struct Word {
    size_t start, end;
    bool has_dot;
    bool has_backslash;
} Word;

/* Whether the mark at this place joins the word to what follows, if a letter does. */
static bool joins(Text text, size_t at, const Word *word) {
    char c = byte_at(text, at), before = byte_at(text, at - 1), after = byte_at(text, at + 1);
    switch (c) {
    case ',':
        return is_digit(before) && is_digit(after);
    case ':': /* a time, a port or a drive, but not `to:bob` */
        return (is_digit(after) && (is_digit(before) || word->has_dot)) ||
               (at == word->start + 1 && after == '\\');
    case '\'': /* O'Brien, but not Bob's */
        return at == word->end && is_letter_at(text, at + 1) &&
               (ascii_lower(after) != 's' || is_letter_at(text, at + 2) || byte_at(text, at + 2) == '@');
    case '\\':
        return word->has_backslash || before == ':' || !is_escape_at(text, at);
    default:
        return is_one_of(c, ".@-+/&%~#$!?*");
    }
}

/* The file types that are not also the end of a domain, as .zip, .md and .sh are. */
static bool is_file_type(Text ending) {
    static const char *const TYPES[] = {"txt", "pdf", "doc",  "docx", "xls", "xlsx", "ppt",  "pptx", "csv",
                                        "png", "jpg", "jpeg", "gif",  "svg", "json", "yaml", "html", "js"};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (text_equal_folded(ending, text_of(TYPES[i])))
            return true;
    return false;
}

/* Whether a chat or mail program might make a link of it. A dot at its start counts if a word touches it. */
static bool looks_like_link(Text word, bool after_space) {
    if (text_starts_with(word, TEXT("//")) || memchr(word.data, '@', word.size))
        return true;
    size_t numbers = 1;
    for (size_t at = after_space; at < word.size; at++) {
        if (word.data[at] != '.')
            continue;
        Text rest = {word.data + at + 1, word.size - at - 1};
        if (is_digit(byte_at(rest, 0)))
            numbers++;
        else if (is_letter_at(rest, 0) && is_letter_at(rest, 1) && !is_file_type(rest))
            return true;
    }
    return numbers >= 4;
}

static Word read_word(Text text, size_t start, size_t first_letter) {
    Word word = {start, first_letter, .has_backslash = memchr(text.data + start, '\\', first_letter - start)};
    for (size_t at = first_letter;;) {
        Character character = character_at(text, at);
        if (character.class == CLASS_LETTER) {
            word.end = at += character.size;
            continue;
        }
        if (character.class != CLASS_MARK || !joins(text, at, &word))
            return word;
        word.has_dot |= text.data[at] == '.';
        word.has_backslash |= text.data[at] == '\\';
        at++;
    }
}

/* Past what may stand before a word's first letter: a number's sign, or the start of a path. */
static size_t skip_lead(Text text, size_t at) {
    if (is_one_of(byte_at(text, at), "+-") && is_digit(byte_at(text, at + 1)))
        return at + 1;
    while (is_one_of(byte_at(text, at), "./~\\") && !is_escape_at(text, at))
        at++;
    return at;
}

/* `shop.test/` is `shop.test`. */
static Text without_bare_slash(Text link) {
    link.size -= link.size > 1 && memchr(link.data, '/', link.size) == link.data + link.size - 1;
    return link;
}

static Text between(Text text, size_t start, size_t end) {
    return (Text){text.data + start, end - start};
}

static Token read_token(Text text, size_t start, bool after_space) {
    size_t scheme = scheme_at(text, start), end = scheme ? end_of_link(text, start + scheme) : 0;
    if (end > start + scheme)
        return (Token){TOKEN_LINK, without_bare_slash(between(text, start + scheme, end)),
                       between(text, start, end), after_space};

    size_t first_letter = skip_lead(text, start);
    TokenKind kind = TOKEN_MARK;
    if (is_letter_at(text, first_letter)) {
        Word word = read_word(text, start, first_letter);
        end = word.end;
        bool may_be_link =
            word.has_dot || first_letter > start || memchr(text.data + start, '@', end - start);
        kind =
            may_be_link && looks_like_link(between(text, start, end), after_space) ? TOKEN_LINK : TOKEN_WORD;
    } else if (first_letter > start) {
        end = first_letter;
    } else {
        Character character = character_at(text, start);
        kind = character.class == CLASS_IDEOGRAPH ? TOKEN_WORD : TOKEN_MARK;
        end = start + (is_escape_at(text, start) ? 2 : character.size);
    }
    /* A host with a path or a query goes on as any link does. */
    for (size_t at = start + 1; kind == TOKEN_LINK && at <= end; at++)
        if (is_one_of(byte_at(text, at), "/?#")) {
            size_t rest = end_of_link(text, at);
            end = rest > end && (rest > at + 1 || text.data[at] == '/') ? rest : end;
            break;
        }
    Text whole = between(text, start, end);
    return (Token){kind, kind == TOKEN_LINK ? without_bare_slash(whole) : whole, whole, after_space};
}

bool tokenizer_next(Tokenizer *tokenizer, Token *token) {
    Text text = tokenizer->text;
    size_t at = tokenizer->at;
    for (Character next; at < text.size && (next = character_at(text, at)).class == CLASS_SPACE;)
        at += next.size;
    if (at >= text.size)
        return false;
    *token = read_token(text, at, at > tokenizer->at || !at);
    tokenizer->at = at + token->whole.size;
    return true;
}

bool tokenizer_next_part(Tokenizer *tokenizer, Text *part) {
    Text text = tokenizer->text;
    size_t start = tokenizer->at, end = start;
    while (end < text.size) {
        Character next = character_at(text, end);
        bool is_letter = next.class == CLASS_LETTER && text.data[end] != '_';
        if (!is_letter && end > start)
            break;
        end += next.size;
        if (next.class == CLASS_IDEOGRAPH)
            break;
        if (!is_letter)
            start = end;
    }
    tokenizer->at = end;
    *part = between(text, start, end);
    return end > start;
}
