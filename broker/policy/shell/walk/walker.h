/*
 * Turns a syntax tree into Effects, without running anything. It goes through the commands in order and
 * keeps a Scope: the folders that the shell may be in by then, and the variables whose values are certain.
 * Where two branches meet, their folders add up and only the variables that they agree on stay known.
 */
#pragma once

#include "broker/policy/shell/effects.h"
#include "broker/policy/shell/syntax/syntax.h"
#include "proto/base/buffer.h"

#define UNKNOWN_PROGRAM "the name of a program is only known when it runs"
#define UNSEEN_COMMANDS "it runs commands that cannot be seen beforehand"
#define UNKNOWN_OPTION "a word that is only known when it runs could make it start another program"

typedef struct WordList {
    const Word *items;
    size_t count;
} WordList;

typedef struct Variable {
    Text name;
    Word value;
} Variable;

/* It is never changed, only replaced. */
typedef struct Scope {
    TextList folders; /* an absent one is unknown. There are none where no command can arrive */
    const Variable *variables;
    size_t variable_count;
} Scope;

/* The scope after a command, if it succeeds and if it fails. */
typedef struct Outcome {
    Scope success;
    Scope failure;
} Outcome;

/* A path that the line itself makes, so that looking at the disk beforehand says nothing of it. */
typedef struct Move {
    size_t part;
    Text from; /* absent for a link, or if it is not known */
    Text to;
} Move;

typedef struct Walker {
    Arena *arena;
    Work *work;
    Text home;
    const char *unclear;
    unsigned depth;      /* of wrappers and braces */
    unsigned statements; /* that are being walked, one inside another */
    Buffer parts;        /* of CommandPart */
    Buffer uses;         /* of FileUse */
    Buffer moves;        /* of Move */
    Buffer variables;    /* of Text: expanded since the last part */
    Scope jumps;         /* at each `break` and `continue` so far */
    const Word *output;  /* what the last command printed, if that is known */
} Walker;

/* A simple command that is being looked at. */
typedef struct Run {
    Walker *walker;
    size_t part;
    Text program; /* without its folder */
    WordList arguments;
    Scope scope;
    const Word *input; /* what it reads from a pipe or a here-document; NULL if it has neither */
} Run;

/* walker.c */
/* Keeps the first reason. */
void walker_refuse(Walker *walker, const char *why);
/* False, and the line is refused, if that much work is not left. Also false after a refusal. */
bool walker_spend(Walker *walker, size_t units);
/* Copies what a buffer holds to the arena. */
void *walker_keep(Walker *walker, const Buffer *buffer);
Run walker_add_part(Walker *walker, Text source, WordList words, Scope scope);
/* The pointer lasts until another part is added. */
CommandPart *run_part(const Run *run);
void run_doubt(const Run *run, const char *why);
/* Notes what the command prints, for a pipe or a substitution. */
void run_prints(const Run *run, Word output);

/* walk.c */
Outcome walk(Walker *walker, const Statement *statement, Scope scope, const Word *input);
void walk_line(Walker *walker, Text line, Scope scope);

/* scope.c */
Scope scope_in(Walker *walker, Text folder);
Scope scope_merge(Walker *walker, Scope a, Scope b);
bool scope_equal(Scope a, Scope b);
const Word *scope_variable(Scope scope, Text name);
/* NULL forgets the value. Refuses a variable that changes what programs run. */
Scope scope_assign(Walker *walker, Scope scope, Text name, const Word *value);
/* As `cd` does when `logical`, and otherwise as a program does. */
Scope scope_enter(Walker *walker, Scope scope, const Word *folder, bool logical);

static inline Outcome outcome_of(Scope scope) {
    return (Outcome){scope, scope};
}

/* expand.c: each also walks the substitutions in the token. */
void expand_token(Walker *walker, const Token *token, Scope scope, Buffer *words);
/* Without splitting, globs or braces, as in an assignment or a here-document. */
Word expand_whole(Walker *walker, const Token *token, Scope scope);

static inline Word word_of(Text text) {
    return (Word){.kind = WORD_EXACT, .text = text, .source = text};
}

static inline Word word_of_number(void) {
    return (Word){.kind = WORD_NUMBERED, .text = TEXT("0")};
}

/* The word `.` */
extern const Word HERE;

/* The folder may be absent. */
Word word_of_folder(Text folder);

static inline Word word_unknown(Text source, bool splits) {
    return (Word){.kind = WORD_UNKNOWN, .text = TEXT(""), .source = source, .splits = splits};
}

static inline bool word_is(const Word *word, const char *list) {
    return word->kind == WORD_EXACT && is_listed(list, word->text);
}

/* Whether it may become any number of words. */
static inline bool word_is_several(const Word *word) {
    return word->splits || (!word->is_one && (word->kind == WORD_GLOB || word->kind == WORD_FOUND));
}

/* Whether it is unknown, and may be or hold an option. */
static inline bool word_may_be_option(const Word *word) {
    return word->kind == WORD_UNKNOWN && (word->splits || !word->text.size || word->text.data[0] == '-');
}

static inline WordList words_from(WordList words, size_t start) {
    return start < words.count ? (WordList){words.items + start, words.count - start} : (WordList){0};
}

/* The word without its first bytes, such as the value in --name=value. */
Word word_after(Walker *walker, const Word *word, size_t start);

/* uses.c */
/* Notes that the command uses the file that a word names. `how` gives the access and the reach. */
void run_uses(const Run *run, const Word *word, FileUse how);
/* For a path that a tool is given without a shell. */
void run_uses_path(const Run *run, Text path, FileUse how);
/* For a word whose meaning is not known: notes whatever in it could be a path. */
void run_may_use(const Run *run, const Word *word, FileAccess access);
void run_uses_unknown(const Run *run, FileAccess access);
/* Notes that the command puts `from` at `to`. NULL is for a link, or anything unknown. */
void run_moves(const Run *run, const Word *from, const Word *to);
/* Adds the files that later commands reach through what earlier ones moved. */
void follow_moves(Walker *walker);
/* Absent if the path is relative and the folder is absent. */
Text path_in(Text folder, Text path, Arena *arena);
/* Takes the next name off the front. Absent at the end. */
Text path_take_name(Text *path);
Text path_last_name(Text path);

/* run.c */
/* Adds the command as a part, and whatever it starts. An absent source is made from the words. */
Outcome run_words(Walker *walker, Text source, WordList words, Scope scope, const Word *input);

/* Whether it is a bare name, or is in one of the system's own folders of programs. */
bool is_system_program(Text path);

/*
 * Adds the script or module that a program is given, with its words, so that a restriction on its name meets
 * it.
 */
void run_script(const Run *run, WordList words);
/* Adds a command that this one starts. */
Outcome run_inner(const Run *run, WordList words, Scope scope, const Word *input);
/* The words with `value` in place of a marker such as {}. */
WordList words_with(Walker *walker, WordList words, Text marker, const Word *value);
/* False for the standard input, a pipe, and anything that might be one. */
bool is_script_file(const Word *word);
/* Takes one word of `set` or `sh` off the front, with its value, if it has only these letters. */
bool take_shell_option(WordList *words, const char *letters);
/* For NAME=VALUE, or a bare NAME, as a word of `export` or `env`. */
Scope assign_word(Walker *walker, Scope scope, const Word *word);

/* Each of these is false if the program is not of its kind. */
bool run_builtin(const Run *run, Outcome *outcome);
bool run_wrapper(const Run *run, Outcome *outcome);

void run_find(const Run *run);
void run_git(const Run *run);
void run_patch(const Run *run, Text patch);
/* Any other program, by what programs.c says of it. */
void run_program(const Run *run);
