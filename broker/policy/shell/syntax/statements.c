/* Reads lists, pipelines, compound commands and redirections, by recursive descent. */
#include "broker/policy/shell/syntax/parser.h"
#include "proto/base/buffer.h"

#define BAD_SYNTAX "it has syntax that is not followed"
#define ODD_HERE_DOCUMENT "it has a here-document whose end is not certain"

static const Statement *parse_list(Parser *parser);

bool is_listed(const char *list, Text text) {
    while (list && *list) {
        size_t size = strcspn(list, " ");
        if (text_equal((Text){list, size}, text))
            return true;
        list += size + (list[size] == ' ');
    }
    return false;
}

void *parser_refuse(Parser *parser, const char *why) {
    if (!*parser->unclear)
        *parser->unclear = why;
    return NULL;
}

void *parser_new(Parser *parser, size_t size) {
    if (!work_spend(parser->work, NODE_COST))
        parser_refuse(parser, TOO_MUCH);
    return arena_new(parser->arena, size);
}

static bool is_next(const Parser *parser, const char *text) {
    for (size_t i = 0; text[i]; i++)
        if (parser_peek(parser, i) != text[i])
            return false;
    return true;
}

bool parser_take(Parser *parser, const char *text) {
    bool found = is_next(parser, text);
    parser->at += found ? strlen(text) : 0;
    return found;
}

/* Bash joins the lines before it reads them, so without a space beside it this could split any token. */
bool parser_take_continuation(Parser *parser) {
    if (!is_next(parser, "\\\n"))
        return false;
    bool after_space = parser->at > parser->start && is_one_of(parser->at[-1], " \t") &&
                       !(parser->at - 1 > parser->start && parser->at[-2] == '\\');
    if (!after_space && !is_one_of(parser_peek(parser, 2), " \t"))
        parser_refuse(parser, "a word is continued on the next line");
    parser->at += 2;
    return true;
}

static void skip_blanks(Parser *parser) {
    while (parser_take(parser, " ") || parser_take(parser, "\t") || parser_take_continuation(parser))
        continue;
    if (parser_peek(parser, 0) == '#')
        while (parser_peek(parser, 0) && *parser->at != '\n')
            parser->at++;
}

static Text take_line(Parser *parser, bool strips_tabs) {
    while (strips_tabs && parser_take(parser, "\t"))
        continue;
    const char *end = memchr(parser->at, '\n', (size_t)(parser->end - parser->at));
    Text line = {parser->at, (size_t)((end ? end : parser->end) - parser->at)};
    parser->at = end ? end + 1 : parser->end;
    return line;
}

static void read_here_document(Parser *parser, const Awaited *awaited) {
    CLEANUP(buffer_deinit) Buffer body = {0};
    for (;;) {
        if (!parser_peek(parser, 0)) {
            parser_refuse(parser, ODD_HERE_DOCUMENT);
            return;
        }
        Text line = take_line(parser, awaited->strips_tabs);
        if (text_equal(line, awaited->delimiter))
            break;
        /* Bash also ends one at a delimiter that is continued over two lines, or that has a `)` after it. */
        if ((awaited->expands && line.size && line.data[line.size - 1] == '\\') ||
            (parser->in_substitution && text_starts_with(line, awaited->delimiter) && has_any_of(line, ")")))
            parser_refuse(parser, ODD_HERE_DOCUMENT);
        buffer_add_text(&body, line);
        buffer_add_char(&body, '\n');
    }
    awaited->redirect->target =
        parse_here_document(parser, text_copy(parser->arena, buffer_text(&body)), awaited->expands);
}

static bool take_line_break(Parser *parser) {
    if (!parser_take(parser, "\n"))
        return false;
    for (; parser->awaited; parser->awaited = parser->awaited->next)
        read_here_document(parser, parser->awaited);
    return true;
}

static void skip_lines(Parser *parser) {
    do
        skip_blanks(parser);
    while (take_line_break(parser));
}

static bool is_keyword_next(const Parser *parser, const char *keyword) {
    if (!is_next(parser, keyword))
        return false;
    size_t size = strlen(keyword);
    char after = parser_peek(parser, size);
    return !after ||
           (is_one_of(after, WORD_ENDS) && !(is_one_of(after, "<>") && parser_peek(parser, size + 1) == '('));
}

static bool take_keyword(Parser *parser, const char *keyword) {
    return is_keyword_next(parser, keyword) && parser_take(parser, keyword);
}

static void await_here_document(Parser *parser, Redirect *redirect, bool strips_tabs) {
    Awaited *awaited = parser_new(parser, sizeof *awaited), **tail = &parser->awaited;
    Text delimiter = redirect->target->source;
    bool enclosed = is_one_of(delimiter.data[0], "'\""), escaped = delimiter.data[0] == '\\';
    if (enclosed || escaped)
        delimiter = (Text){delimiter.data + 1, delimiter.size - 1 - enclosed};
    if (!delimiter.size || has_any_of(delimiter, "'\"\\$`(\n\t"))
        parser_refuse(parser, ODD_HERE_DOCUMENT);
    *awaited = (Awaited){redirect, delimiter, !enclosed && !escaped, strips_tabs};
    while (*tail && work_spend(parser->work, WORK_STEP))
        tail = &(*tail)->next;
    if (*tail)
        parser_refuse(parser, TOO_MUCH);
    *tail = awaited;
}

/* NULL if none starts here. */
static Redirect *parse_redirect(Parser *parser) {
    static const struct {
        const char *text;
        RedirectKind kind;
    } OPERATORS[] = {{"<<<", REDIRECT_TEXT},  {"<<-", REDIRECT_TEXT}, {"<<", REDIRECT_TEXT},
                     {"<>", REDIRECT_BOTH},   {"<&", REDIRECT_COPY},  {">&", REDIRECT_COPY},
                     {"&>>", REDIRECT_WRITE}, {"&>", REDIRECT_WRITE}, {">>", REDIRECT_WRITE},
                     {">|", REDIRECT_WRITE},  {"<", REDIRECT_READ},   {">", REDIRECT_WRITE}};
    size_t digits = 0, i = 0;
    while (is_one_of(parser_peek(parser, digits), DIGITS))
        digits++;
    bool starts = is_one_of(parser_peek(parser, digits), "<>") && parser_peek(parser, digits + 1) != '(';
    if (!starts && !is_next(parser, "&>"))
        return NULL;
    int descriptor = digits ? *parser->at - '0' : *parser->at != '<';
    parser->at += digits;
    while (!parser_take(parser, OPERATORS[i].text))
        i++;
    skip_blanks(parser);
    Redirect *redirect = parser_new(parser, sizeof *redirect);
    *redirect = (Redirect){OPERATORS[i].kind, parse_token(parser), descriptor};
    /* A file that is opened as the output, even for reading, can be written through /dev/stdout. */
    if (!redirect->target || digits > 1 ||
        ((descriptor == 1 || descriptor == 2) && OPERATORS[i].text[0] == '<') ||
        (redirect->kind == REDIRECT_COPY && !is_listed("1 2 -", redirect->target->source)))
        return parser_refuse(parser, "it has a redirection that is not followed");
    if (redirect->kind == REDIRECT_TEXT && strcmp(OPERATORS[i].text, "<<<") != 0)
        await_here_document(parser, redirect, OPERATORS[i].text[2] == '-');
    return redirect;
}

static Statement *new_statement(Parser *parser, StatementKind kind, const Statement *first,
                                const Statement *second) {
    Statement *statement = parser_new(parser, sizeof *statement);
    *statement = (Statement){.kind = kind, .first = first, .second = second};
    return statement;
}

/* Reads a simple command, or the redirections after a compound one. */
static void parse_words(Parser *parser, Statement *statement) {
    Token **tokens = &statement->tokens;
    Redirect **redirects = &statement->redirects;
    bool takes_words = statement->kind == STATEMENT_SIMPLE;
    skip_blanks(parser);
    for (statement->source.data = parser->at;; skip_blanks(parser)) {
        /* To a plain sh, `a &>file b` is two commands. */
        takes_words = takes_words && !is_next(parser, "&>");
        if ((*redirects = parse_redirect(parser))) {
            redirects = &(*redirects)->next;
        } else if (takes_words && (*tokens = parse_token(parser))) {
            /* {name}>file sets a variable. */
            if ((*tokens)->source.data[0] == '{' && is_one_of(parser_peek(parser, 0), "<>"))
                parser_refuse(parser, BAD_SYNTAX);
            tokens = &(*tokens)->next;
        } else {
            return;
        }
        statement->source.size = (size_t)(parser->at - statement->source.data);
    }
}

static const Statement *parse_list_until(Parser *parser, const char *keyword) {
    const Statement *list = parse_list(parser);
    return list && take_keyword(parser, keyword) ? list : parser_refuse(parser, BAD_SYNTAX);
}

static Statement *parse_if(Parser *parser) {
    Statement *statement = new_statement(parser, STATEMENT_IF, parse_list_until(parser, "then"), NULL);
    statement->second = parse_list(parser);
    if (take_keyword(parser, "elif"))
        statement->third = parse_if(parser);
    else if (take_keyword(parser, "else"))
        statement->third = parse_list_until(parser, "fi");
    else if (!take_keyword(parser, "fi"))
        parser_refuse(parser, BAD_SYNTAX);
    return statement;
}

static Statement *parse_for(Parser *parser) {
    Statement *statement = new_statement(parser, STATEMENT_FOR, NULL, NULL);
    skip_blanks(parser);
    const Token *name = parse_token(parser);
    skip_lines(parser);
    if (!name || name_length(name->source) != name->source.size || !take_keyword(parser, "in"))
        return parser_refuse(parser, BAD_SYNTAX);
    statement->name = name->source;
    skip_blanks(parser);
    for (Token **tail = &statement->tokens; (*tail = parse_token(parser)); tail = &(*tail)->next)
        skip_blanks(parser);
    parser_take(parser, ";");
    skip_lines(parser);
    if (!take_keyword(parser, "do"))
        return parser_refuse(parser, BAD_SYNTAX);
    statement->second = parse_list_until(parser, "done");
    return statement;
}

static Statement *parse_compound(Parser *parser) {
    if (is_next(parser, "(("))
        return parser_refuse(parser, "it has arithmetic on more than plain numbers");
    if (parser_take(parser, "(")) {
        Statement *subshell = new_statement(parser, STATEMENT_SUBSHELL, parse_list(parser), NULL);
        return subshell->first && parser_take(parser, ")") ? subshell : parser_refuse(parser, BAD_SYNTAX);
    }
    if (take_keyword(parser, "{"))
        return new_statement(parser, STATEMENT_GROUP, parse_list_until(parser, "}"), NULL);
    if (take_keyword(parser, "if"))
        return parse_if(parser);
    if (take_keyword(parser, "for"))
        return parse_for(parser);
    if (!take_keyword(parser, "while") && !take_keyword(parser, "until"))
        return NULL;
    const Statement *condition = parse_list_until(parser, "do");
    return new_statement(parser, STATEMENT_LOOP, condition, parse_list_until(parser, "done"));
}

static const Statement *parse_command(Parser *parser) {
    if (++*parser->commands > MAX_SHELL_COMMANDS)
        return parser_refuse(parser, TOO_MUCH);
    Statement *statement = parse_compound(parser);
    if (!statement)
        statement = new_statement(parser, STATEMENT_SIMPLE, NULL, NULL);
    parse_words(parser, statement);
    if (statement->kind == STATEMENT_SIMPLE && !statement->tokens && !statement->redirects)
        return parser_refuse(parser, BAD_SYNTAX);
    return statement;
}

static const Statement *parse_pipeline(Parser *parser) {
    bool negated = parser_take(parser, "! ");
    skip_blanks(parser);
    const Statement *pipeline = parse_command(parser);
    while (!is_next(parser, "||") && (parser_take(parser, "|&") || parser_take(parser, "|"))) {
        skip_lines(parser);
        pipeline = new_statement(parser, STATEMENT_PIPE, pipeline, parse_command(parser));
    }
    return negated ? new_statement(parser, STATEMENT_NOT, pipeline, NULL) : pipeline;
}

static const Statement *parse_and_or(Parser *parser) {
    const Statement *chain = parse_pipeline(parser);
    while (parser_take(parser, "&&") || parser_take(parser, "||")) {
        StatementKind kind = parser->at[-1] == '&' ? STATEMENT_AND : STATEMENT_OR;
        skip_lines(parser);
        chain = new_statement(parser, kind, chain, parse_pipeline(parser));
    }
    return chain;
}

static bool is_end_of_list(const Parser *parser) {
    static const char *const ENDS[] = {"then", "elif", "else", "fi", "do", "done", "}"};
    for (size_t i = 0; i < COUNT_OF(ENDS); i++)
        if (is_keyword_next(parser, ENDS[i]))
            return true;
    return !parser_peek(parser, 0) || *parser->at == ')';
}

static const Statement *parse_list(Parser *parser) {
    if (parser->depth == MAX_SHELL_DEPTH)
        return parser_refuse(parser, TOO_MUCH);
    parser->depth++;
    const Statement *list = NULL;
    for (skip_lines(parser); !is_end_of_list(parser); skip_lines(parser)) {
        const Statement *item = parse_and_or(parser);
        if (parser_take(parser, "&"))
            item = new_statement(parser, STATEMENT_SUBSHELL, item, NULL);
        else if (!parser_take(parser, ";") && !is_next(parser, "\n") && !is_end_of_list(parser))
            parser_refuse(parser, BAD_SYNTAX);
        list = list ? new_statement(parser, STATEMENT_SEQUENCE, list, item) : item;
    }
    parser->depth--;
    return list;
}

const Statement *parse_substitution(Parser *parser) {
    Parser inner = *parser;
    inner.awaited = NULL;
    inner.in_substitution = true;
    const Statement *list = parse_list(&inner);
    if (!parser_take(&inner, ")"))
        parser_refuse(parser, BAD_SYNTAX);
    if (inner.awaited || (parser->awaited && memchr(parser->at, '\n', (size_t)(inner.at - parser->at))))
        parser_refuse(parser, ODD_HERE_DOCUMENT);
    parser->at = inner.at;
    return list;
}

Parser parser_for(const Parser *outer, Text text) {
    Parser parser = *outer;
    parser.start = parser.at = text.data;
    parser.end = text.data + text.size;
    parser.awaited = NULL;
    if (text.size > MAX_SHELL_BYTES || !work_spend(parser.work, 4 * text.size))
        parser_refuse(&parser, TOO_MUCH);
    return parser;
}

const Statement *parse_nested(const Parser *outer, Text text) {
    Parser parser = parser_for(outer, text);
    const Statement *list = parse_list(&parser);
    if (parser.awaited)
        parser_refuse(&parser, ODD_HERE_DOCUMENT);
    return parser.at == parser.end && !*parser.unclear ? list : parser_refuse(&parser, BAD_SYNTAX);
}

const Statement *shell_parse(Text line, Arena *arena, Work *work, const char **unclear) {
    unsigned commands = 0;
    Parser parser = {.arena = arena, .work = work, .unclear = unclear, .commands = &commands};
    /* Bash uses the bytes 1 and 127 to mark its own quoting, and has mistaken them for that. */
    if (line.size <= MAX_SHELL_BYTES && (memchr(line.data, '\0', line.size) || has_any_of(line, "\001\177")))
        return parser_refuse(&parser, "it has a control character");
    return parse_nested(&parser, line);
}
