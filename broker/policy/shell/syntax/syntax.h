/*
 * The syntax tree of a command line, for a strict subset of bash. Whatever the parser does not know exactly
 * is refused, never guessed at: a construct that it reads differently from bash could hide a command.
 */
#pragma once

#include "broker/policy/match/work.h"
#include "proto/base/text.h"

enum {
    MAX_SHELL_BYTES = 1 << 20,
    MAX_SHELL_DEPTH = 32,
    MAX_SHELL_COMMANDS = 1024,
    /* Making one node of the tree, or one word. */
    NODE_COST = 200,
};

typedef struct Statement Statement;

typedef enum PieceKind {
    PIECE_TEXT,
    PIECE_VARIABLE, /* $name or ${name} */
    PIECE_EDITED,   /* a variable with something done to it, as in ${name%.c} */
    PIECE_NUMBER,   /* $?, ${#name}, $((1 + 2)) */
    PIECE_OUTPUT,   /* $(commands) */
    PIECE_PIPE,     /* <(commands) or >(commands) */
} PieceKind;

typedef struct Piece {
    PieceKind kind;
    bool quoted;
    Text text; /* with its quotes removed; or a variable's name. An unquoted `{`, `,` or `}` stands alone */
    const Statement *commands;
    struct Piece *next;
} Piece;

/* A word as it is written. */
typedef struct Token {
    Text source;
    Piece *pieces;
    struct Token *next;
} Token;

typedef enum RedirectKind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_BOTH,
    REDIRECT_COPY, /* 2>&1 */
    REDIRECT_TEXT, /* a here-document or here-string, whose target is its content */
} RedirectKind;

typedef struct Redirect {
    RedirectKind kind;
    Token *target;
    int descriptor; /* 1 also stands for both outputs */
    struct Redirect *next;
} Redirect;

typedef enum StatementKind {
    STATEMENT_SIMPLE,
    STATEMENT_SEQUENCE, /* first; second */
    STATEMENT_AND,
    STATEMENT_OR,
    STATEMENT_PIPE,
    STATEMENT_NOT,
    STATEMENT_SUBSHELL, /* (first), or first & */
    STATEMENT_GROUP,
    STATEMENT_IF,   /* if first; then second; else third; fi */
    STATEMENT_LOOP, /* while or until first; do second; done */
    STATEMENT_FOR,  /* for name in tokens; do second; done */
} StatementKind;

struct Statement {
    StatementKind kind;
    Text source; /* of a simple command, or of another's redirections */
    const Statement *first, *second, *third;
    Text name;
    Token *tokens;
    Redirect *redirects;
};

/* NULL if there is no command in the line, or with the reason in `unclear` if it cannot be taken apart. */
const Statement *shell_parse(Text line, Arena *arena, Work *work, const char **unclear);

/* The length of the variable's name that the text starts with. */
size_t name_length(Text text);
/* Whether the text is one of the words in a list with spaces between. */
bool is_listed(const char *list, Text text);

static inline bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static inline bool has_any_of(Text text, const char *set) {
    for (; *set && text.size; set++)
        if (memchr(text.data, *set, text.size))
            return true;
    return false;
}

static inline bool has_only(Text text, const char *set) {
    for (size_t i = 0; i < text.size; i++)
        if (!is_one_of(text.data[i], set))
            return false;
    return true;
}

static inline Text text_from(Text text, size_t start) {
    return (Text){text.data + start, text.size - start};
}

#define DIGITS "0123456789"
#define TOO_MUCH "it is too long or too deeply nested"
