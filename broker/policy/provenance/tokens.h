/* Cuts a text into words, links and marks. What was observed and what is asked about are cut the same way. */
#pragma once

#include "proto/base/text.h"

typedef enum TokenKind {
    TOKEN_MARK, /* punctuation */
    TOKEN_WORD,
    TOKEN_LINK, /* or a mail address */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Text text; /* a link's is without its scheme */
    Text whole;
    bool after_space;
} Token;

/* Start with the UTF-8 text, and 0. */
typedef struct Tokenizer {
    Text text;
    size_t at;
} Tokenizer;

bool tokenizer_next(Tokenizer *tokenizer, Token *token);
/* The next run of letters and digits, which is the smallest part that a tool could build a word from. */
bool tokenizer_next_part(Tokenizer *tokenizer, Text *part);
