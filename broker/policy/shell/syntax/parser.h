/* What statements.c and tokens.c share. After a refusal the parser sees no more text, so every loop stops. */
#pragma once

#include "broker/policy/shell/syntax/syntax.h"

#define WORD_ENDS " \t\n;&|<>()"

/* A here-document whose lines start after the next line break. */
typedef struct Awaited {
    Redirect *redirect;
    Text delimiter;
    bool expands;
    bool strips_tabs;
    struct Awaited *next;
} Awaited;

typedef struct Parser {
    const char *start, *at, *end;
    Arena *arena;
    Work *work;
    const char **unclear;
    unsigned depth;
    unsigned *commands; /* so far, in the whole line */
    bool in_substitution;
    Awaited *awaited;
} Parser;

/* A parser for another text within the same line. */
Parser parser_for(const Parser *outer, Text text);
/* Keeps the first reason, and returns NULL. */
void *parser_refuse(Parser *parser, const char *why);
void *parser_new(Parser *parser, size_t size);

/* NUL past the end. */
static inline char parser_peek(const Parser *parser, size_t ahead) {
    return (char)(!*parser->unclear && ahead < (size_t)(parser->end - parser->at) ? parser->at[ahead] : 0);
}

bool parser_take(Parser *parser, const char *text);
/* Takes a backslash and line break, if one is next. */
bool parser_take_continuation(Parser *parser);

/* The commands up to and past the `)` that ends a substitution. */
const Statement *parse_substitution(Parser *parser);
/* All the commands in another text, such as that between backquotes. */
const Statement *parse_nested(const Parser *outer, Text text);

/* NULL if no word starts here. */
Token *parse_token(Parser *parser);
Token *parse_here_document(const Parser *outer, Text body, bool expands);
