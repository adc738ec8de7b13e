/*
 * The value is read as pieces, which blanks and a shell's operators part. The mask covers them from the first
 * on, and stops before one that could be a command, a host, a recipient or another setting. Quotes alone are
 * no proof that it is none of these: `eval` and `sh -c` take them off again. But where a value is only data,
 * as a passphrase under its own key is, the mask stops only before what plainly is one of them.
 */
#include "broker/audit/mask/extent.h"

#include "broker/audit/mask/words.h"

static bool is_operator(char c) {
    return is_in(c, ";|&<>`");
}

static bool is_break(char c) {
    return !is_alphanumeric(c) && (is_blank(c) || is_line_end(c) || is_operator(c) || is_in(c, "(),"));
}

static bool is_in_piece(char c) {
    return !is_break(c);
}

static Text piece_at(Text value, size_t at) {
    size_t end = skip_while(value, at, is_in_piece);
    while (at < end && is_quote(value.data[at]))
        at++;
    return text_between(value, at, end);
}

static bool is_place(Text piece) {
    return word_is_path(piece) || word_is_address(piece) || word_is_reference(piece);
}

static bool is_program_char(char c) {
    return is_lower(c) || is_in(c, "_-./\\");
}

/* As most programs are named. */
static bool could_be_program(Text piece) {
    size_t letters = skip_while(piece, 0, is_program_char);
    return letters >= 3 && skip_while(piece, letters, is_digit) == piece.size;
}

static bool is_lower_or_digit(char c) {
    return is_lower(c) || is_digit(c);
}

/* `w`, `7z` or `Wipe`. These are as likely in a password, so they count only where a shell would run them. */
static bool could_be_odd_program(Text breaks, Text piece) {
    bool is_capitalized =
        piece.size > 3 && is_upper(piece.data[0]) && could_be_program(text_between(piece, 1, piece.size));
    bool is_short = piece.size && piece.size < 3 && skip_while(piece, 0, is_lower_or_digit) == piece.size &&
                    !is_digit(piece.data[piece.size - 1]);
    return is_in(breaks.data[breaks.size - 1], ";|&") && (is_capitalized || is_short);
}

static bool is_name_char(char c) {
    return is_letter(c) || is_in(c, "_-.[]");
}

static bool is_setting(Text piece) {
    size_t name = skip_while(piece, 0, is_name_char);
    return name && is_in(char_at(piece, name), "=:");
}

static bool is_identifier_char(char c) {
    return is_alphanumeric(c) || c == '_' || c == '.';
}

/* `os.system(` or `environ[` */
static bool is_code(Text value, Ending ending) {
    size_t name = skip_while(value, 0, is_identifier_char);
    return ending > ENDS_ENCLOSED && name && !is_digit(value.data[0]) && is_in(char_at(value, name), "([") &&
           (ending == ENDS_BARE || is_in(value.data[value.size - 1], ")];,"));
}

typedef struct Reading {
    Text value;
    Ending ending;
    bool has_blank;
} Reading;

static bool is_quiet_break(char c) {
    return is_blank(c) || is_in(c, "(),");
}

/* Whether the mask must stop before the breaks and the piece that follows them. */
static bool stops_mask(const Reading *reading, Text breaks, Text piece) {
    bool enclosed = reading->ending <= ENDS_ENCLOSED;
    if (word_is_command(piece) || is_place(piece) || (!enclosed && is_setting(piece)))
        return true;
    if (skip_while(breaks, 0, is_quiet_break) == breaks.size)
        return reading->ending == ENDS_BARE && breaks.data[0] != ',';
    bool is_new_line = skip_while(breaks, 0, is_line_end) == breaks.size;
    if (reading->has_blank || reading->ending == ENDS_BARE || (is_new_line && !piece.size))
        return true;
    if (text_has(breaks, TEXT("&&")) || text_has(breaks, TEXT("||")) || char_at(piece, 0) == '{')
        return true;
    if (enclosed && !is_new_line && breaks.data[0] != '`')
        return could_be_program(piece) && memchr(piece.data, '/', piece.size);
    return could_be_program(piece) || could_be_odd_program(breaks, piece) || text_has(breaks, TEXT(">")) ||
           text_has(breaks, TEXT("<")) ||
           (!is_new_line && (memchr(piece.data, '/', piece.size) || char_at(piece, 0) == '$'));
}

/* Where the mask ends. */
static size_t read_pieces(const Reading *reading) {
    Text value = reading->value;
    for (size_t at = skip_while(value, 0, is_in_piece); at < value.size;) {
        size_t next = skip_while(value, at, is_break);
        Text breaks = text_between(value, at, next), piece = piece_at(value, next);
        if (value.data[at] == '(' && char_at(value, at - 1) == '$')
            return at - 1;
        /* What has an option or a place after it is a command, from its first word on. */
        if (skip_while(breaks, 0, is_blank) == breaks.size && (word_is_option(piece) || is_place(piece)))
            return 0;
        if (stops_mask(reading, breaks, piece))
            return at;
        at = skip_while(value, next, is_in_piece);
    }
    return value.size;
}

static bool is_plain_path_char(char c) {
    return is_word_char(c) || is_in(c, "./~*@:\\'\"");
}

/* `Summer.in` and `/x7!k` are likelier passwords than places. */
static bool is_plain_place(Text piece) {
    size_t host = word_host_size(piece);
    bool is_country = host > 3 && piece.data[host - 3] == '.' && !memchr(piece.data, '@', host);
    for (size_t i = 0; is_country && host == piece.size && i < host; i++)
        if (is_upper(piece.data[i]))
            return false;
    return word_is_path(piece) ? skip_while(piece, 0, is_plain_path_char) == piece.size : is_place(piece);
}

/* Whether the piece plainly is a command, by its name or by the operator before it. */
static bool starts_command(Text breaks, Text piece, bool is_substituted) {
    if (skip_while(breaks, 0, is_quiet_break) == breaks.size && !is_substituted)
        return false;
    bool joins_commands = is_substituted || text_has(breaks, TEXT("&&")) || text_has(breaks, TEXT("||")) ||
                          text_has(breaks, TEXT("`")) || text_has(breaks, TEXT("\n"));
    return word_is_command(piece) || (joins_commands && (could_be_program(piece) || !piece.size));
}

/* Where the mask ends in a value that is only data. */
static size_t read_data(Text value) {
    size_t command = 0; /* where the mask must end if the words since the last operator are a command */
    for (size_t at = skip_while(value, 0, is_in_piece); at < value.size;) {
        size_t next = skip_while(value, at, is_break);
        Text breaks = text_between(value, at, next), piece = piece_at(value, next);
        bool is_substituted = value.data[at] == '(' && char_at(value, at - 1) == '$';
        if (is_substituted || skip_while(breaks, 0, is_quiet_break) < breaks.size)
            command = at - is_substituted;
        bool is_operand = skip_while(breaks, 0, is_blank) == breaks.size;
        if (starts_command(breaks, piece, is_substituted) ||
            (is_operand && (word_is_option(piece) || is_plain_place(piece))))
            return command;
        if (is_plain_place(piece))
            return at;
        at = skip_while(value, next, is_in_piece);
    }
    return value.size;
}

/* The password of "ann@example.com:hunter2". */
static Span after_address(Text value, Ending ending) {
    size_t host = word_host_size(piece_at(value, 0));
    if (!host || char_at(value, host) != ':' || !memchr(value.data, '@', host))
        return (Span){0};
    Text rest = text_between(value, host + 1, value.size);
    if (text_count_digits(rest, 0) == rest.size || memchr(rest.data, '/', rest.size))
        return (Span){0};
    return (Span){host + 1,
                  host + 1 + read_pieces(&(Reading){rest, ending, memchr(rest.data, ' ', rest.size)})};
}

Span secret_extent(Text value, Ending ending) {
    Text first = piece_at(value, 0);
    bool is_data = ending == ENDS_AS_DATA;
    if (is_data ? is_plain_place(first) : is_place(first))
        return after_address(value, ending);
    if (word_is_command(first) || is_code(value, ending) || text_has(value, TEXT("$IFS")) ||
        text_has(value, is_data ? TEXT("${IFS") : TEXT("${")))
        return (Span){0};
    bool has_blank = memchr(value.data, ' ', value.size) || memchr(value.data, '\t', value.size);
    size_t end = is_data ? read_data(value) : read_pieces(&(Reading){value, ending, has_blank});
    /* A hidden quote could make the command after it look quoted. */
    while (end && end < value.size && is_quote(value.data[end - 1]))
        end--;
    while (ending > ENDS_ENCLOSED && end && is_in(value.data[end - 1], ",;&|)]}"))
        end--;
    return (Span){0, end};
}
