/* Reads one word: its quotes, variables and substitutions. */
#include "broker/policy/shell/syntax/parser.h"
#include "proto/base/buffer.h"

#define UNKNOWN_EXPANSION "it has a kind of expansion that is not followed"
#define OPEN_QUOTE "a quote is not closed"

typedef struct Reader {
    Parser *parser;
    Piece **tail;
} Reader;

static Piece *add(Reader *reader, PieceKind kind, bool quoted, Text text) {
    Piece *piece = parser_new(reader->parser, sizeof *piece);
    *piece = (Piece){.kind = kind, .quoted = quoted, .text = text};
    *reader->tail = piece;
    reader->tail = &piece->next;
    return piece;
}

static Text take_bytes(Parser *parser, size_t size) {
    parser->at += size;
    return (Text){parser->at - size, size};
}

static Text take_until(Parser *parser, const char *stops) {
    size_t size = 0;
    while (parser_peek(parser, size) && !strchr(stops, parser->at[size]))
        size++;
    return take_bytes(parser, size);
}

static Text take_name(Parser *parser) {
    return take_bytes(parser, name_length((Text){parser->at, (size_t)(parser->end - parser->at)}));
}

size_t name_length(Text text) {
    size_t size = 0;
    for (; size < text.size; size++) {
        char c = ascii_lower(text.data[size]);
        if (!(c >= 'a' && c <= 'z') && c != '_' && !(size && c >= '0' && c <= '9'))
            break;
    }
    return size;
}

/* Numbers only: bash evaluates a variable in a sum as a sum, and runs the substitutions in its value. */
static void read_arithmetic(Reader *reader) {
    Parser *parser = reader->parser;
    for (size_t open = 0; is_one_of(parser_peek(parser, 0), DIGITS " +-*/%()"); parser->at++) {
        if (*parser->at == ')' && !open)
            break;
        open += *parser->at == '(';
        open -= *parser->at == ')';
    }
    if (!parser_take(parser, "))"))
        parser_refuse(parser, "it has arithmetic on more than plain numbers");
    add(reader, PIECE_NUMBER, true, NO_TEXT);
}

/* What follows the name in ${name:-word} or ${name%pattern}. Quotes nest oddly there, so none is taken. */
static void read_edit(Reader *reader, bool quoted) {
    Parser *parser = reader->parser;
    if (parser_take(parser, ":") && !is_one_of(parser_peek(parser, 0), "-+?")) {
        if (!has_only(take_until(parser, "}"), DIGITS ": -"))
            parser_refuse(parser, UNKNOWN_EXPANSION);
    } else if (!is_one_of(parser_peek(parser, 0), "-+?#%/^,")) {
        parser_refuse(parser, UNKNOWN_EXPANSION);
    }
    for (take_until(parser, "}{$`'\"\\()\n"); parser_take(parser, "$"); take_until(parser, "}{$`'\"\\()\n"))
        if (!add(reader, PIECE_EDITED, quoted, take_name(parser))->text.size)
            parser_refuse(parser, UNKNOWN_EXPANSION);
}

static void read_braced(Reader *reader, bool quoted) {
    Parser *parser = reader->parser;
    bool counts = parser_take(parser, "#");
    Text name = is_one_of(parser_peek(parser, 0), DIGITS "@*") ? take_bytes(parser, 1) : take_name(parser);
    Piece *piece = add(reader, counts ? PIECE_NUMBER : PIECE_VARIABLE, quoted && !text_is(name, "@"), name);
    if (parser_take(parser, "[")) {
        Text index = take_until(parser, "]");
        piece->kind = counts || text_is(name, "PIPESTATUS") ? PIECE_NUMBER : PIECE_EDITED;
        piece->quoted = quoted = quoted && !text_is(index, "@");
        if (!(text_is(index, "@") || text_is(index, "*") || has_only(index, DIGITS)) ||
            !parser_take(parser, "]"))
            parser_refuse(parser, UNKNOWN_EXPANSION);
    }
    if (!counts && parser_peek(parser, 0) != '}') {
        piece->kind = PIECE_EDITED;
        read_edit(reader, quoted);
    }
    if (!name.size || !parser_take(parser, "}"))
        parser_refuse(parser, UNKNOWN_EXPANSION);
}

/* $'...' with the escapes that name one plain character. Other shells end it at a \', so that is refused. */
static void read_escaped(Reader *reader) {
    static const char LETTERS[] = "abefnrtv\\\"", MEANINGS[] = "\a\b\033\f\n\r\t\v\\\"";
    Parser *parser = reader->parser;
    add(reader, PIECE_TEXT, true, take_until(parser, "'\\"));
    while (parser_take(parser, "\\")) {
        if (!is_one_of(parser_peek(parser, 0), LETTERS)) {
            parser_refuse(parser, "it has an escape in $'...' that is not followed");
            return;
        }
        add(reader, PIECE_TEXT, true, (Text){&MEANINGS[strchr(LETTERS, *parser->at++) - LETTERS], 1});
        add(reader, PIECE_TEXT, true, take_until(parser, "'\\"));
    }
    if (!parser_take(parser, "'"))
        parser_refuse(parser, OPEN_QUOTE);
}

static void read_after_dollar(Reader *reader, bool quoted) {
    Parser *parser = reader->parser;
    char next = parser_peek(parser, 0);
    if (parser_take(parser, "(("))
        read_arithmetic(reader);
    else if (parser_take(parser, "("))
        add(reader, PIECE_OUTPUT, quoted, NO_TEXT)->commands = parse_substitution(parser);
    else if (parser_take(parser, "{"))
        read_braced(reader, quoted);
    else if (!quoted && parser_take(parser, "'"))
        read_escaped(reader);
    else if (next == '[' || (next == '"' && !quoted) ||
             (next == '$' && is_one_of(parser_peek(parser, 1), "({['")))
        parser_refuse(parser, UNKNOWN_EXPANSION);
    else if (is_one_of(next, "?$#"))
        add(reader, PIECE_NUMBER, true, take_bytes(parser, 1));
    else if (is_one_of(next, DIGITS "@*!-"))
        add(reader, PIECE_VARIABLE, quoted && next != '@', take_bytes(parser, 1));
    else if (name_length((Text){&next, 1}))
        add(reader, PIECE_VARIABLE, quoted, take_name(parser));
    else
        add(reader, PIECE_TEXT, quoted, TEXT("$"));
}

static void read_backquoted(Reader *reader, bool quoted) {
    Parser *parser = reader->parser;
    CLEANUP(buffer_deinit) Buffer inner = {0};
    buffer_add_text(&inner, take_until(parser, "`\\"));
    while (parser_take(parser, "\\") && parser_peek(parser, 0)) {
        if (*parser->at == '\n' || (quoted && *parser->at == '"'))
            parser_refuse(parser, "it has an escape between backquotes that is not followed");
        else if (is_one_of(*parser->at, "$`\\"))
            buffer_add_char(&inner, *parser->at++);
        else
            buffer_add_char(&inner, '\\');
        buffer_add_text(&inner, take_until(parser, "`\\"));
    }
    if (!parser_take(parser, "`"))
        parser_refuse(parser, OPEN_QUOTE);
    add(reader, PIECE_OUTPUT, quoted, NO_TEXT)->commands =
        parse_nested(parser, text_copy(parser->arena, buffer_text(&inner)));
}

/* The inside of double quotes or of a here-document. `special` has what a backslash escapes there. */
static void read_expanding(Reader *reader, const char *special) {
    Parser *parser = reader->parser;
    for (;;) {
        add(reader, PIECE_TEXT, true, take_until(parser, special));
        if (parser_take(parser, "$"))
            read_after_dollar(reader, true);
        else if (parser_take(parser, "`"))
            read_backquoted(reader, true);
        else if (parser_take_continuation(parser))
            continue;
        else if (!parser_take(parser, "\\"))
            return;
        else
            add(reader, PIECE_TEXT, true,
                is_one_of(parser_peek(parser, 0), special) ? take_bytes(parser, 1) : TEXT("\\"));
    }
}

static void read_quoted(Reader *reader, const char *quote) {
    if (*quote == '"')
        read_expanding(reader, "$`\\\"");
    else
        add(reader, PIECE_TEXT, true, take_until(reader->parser, quote));
    if (!parser_take(reader->parser, quote))
        parser_refuse(reader->parser, OPEN_QUOTE);
}

/* False at the end of the word. */
static bool read_piece(Reader *reader) {
    Parser *parser = reader->parser;
    char next = parser_peek(parser, 0);
    if (parser_take(parser, "<(") || parser_take(parser, ">("))
        add(reader, PIECE_PIPE, true, NO_TEXT)->commands = parse_substitution(parser);
    else if (!next || is_one_of(next, WORD_ENDS) || parser_take_continuation(parser))
        return false;
    else if (parser_take(parser, "'") || parser_take(parser, "\""))
        read_quoted(reader, next == '"' ? "\"" : "'");
    else if (parser_take(parser, "$"))
        read_after_dollar(reader, false);
    else if (parser_take(parser, "`"))
        read_backquoted(reader, false);
    else if (parser_take(parser, "\\"))
        add(reader, PIECE_TEXT, true, parser_peek(parser, 0) ? take_bytes(parser, 1) : TEXT("\\"));
    else if (is_one_of(next, "{,}"))
        add(reader, PIECE_TEXT, false, take_bytes(parser, 1));
    else
        add(reader, PIECE_TEXT, false, take_until(parser, WORD_ENDS "'\"$`\\{,}"));
    return true;
}

Token *parse_token(Parser *parser) {
    Token *token = parser_new(parser, sizeof *token);
    Reader reader = {parser, &token->pieces};
    token->source.data = parser->at;
    while (read_piece(&reader))
        token->source.size = (size_t)(parser->at - token->source.data);
    return token->pieces && !*parser->unclear ? token : NULL;
}

Token *parse_here_document(const Parser *outer, Text body, bool expands) {
    Parser parser = parser_for(outer, body);
    Token *token = parser_new(&parser, sizeof *token);
    Reader reader = {&parser, &token->pieces};
    token->source = body;
    if (expands)
        read_expanding(&reader, "$`\\");
    else
        add(&reader, PIECE_TEXT, true, body);
    return token;
}
