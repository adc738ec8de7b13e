/* Reads a command's options as getopt does, from a description of what they mean. */
#pragma once

#include "broker/policy/shell/walk/walker.h"

typedef enum OptionKind {
    /* These take a value. */
    TAKES_TEXT,
    READS_FILE,
    WRITES_FILE,
    ENTERS_FOLDER,
    TARGET_FOLDER, /* cp -t */
    GIVES_SCRIPT,  /* what the first operand is otherwise, such as grep's pattern */
    READS_SCRIPT,
    ONLY_NAMES,
    SKIPS_FILES,
    SKIPS_FOLDERS,
    /* These take none, or it does not matter. */
    FLAG,
    STARTS_PROGRAM,
    HIDES_FILES, /* it uses files that its words do not name */
    RECURSES,
    FOLLOWS_LINKS,
    SEES_HIDDEN,
    CHANGES_MODE, /* the program's own code says what to */
    ATTACHES,     /* the same, and the rest of the word is its value, as in sed -i.bak */
    OPTION_KINDS,
    UNLISTED = OPTION_KINDS,
} OptionKind;

/* For each kind, the options with spaces between. Each is written in full, as in "-o --output". */
typedef const char *OptionLists[OPTION_KINDS];

typedef struct Option {
    OptionKind kind;
    Text name;
    Word value; /* if it has none, its text is absent */
} Option;

typedef struct Arguments {
    const Option *options;
    size_t option_count;
    WordList operands;
    WordList spills;   /* values that may be several words, of which all but the first are operands */
    bool hides_option; /* a word that is only known when it runs may be any option */
    bool has_dashes;   /* there is a `--` */
} Arguments;

/* With `in_order`, the first operand ends the options. */
Arguments arguments_read(const Run *run, const OptionLists lists, bool in_order);
/* The first option of that kind, or NULL. */
const Option *arguments_find(const Arguments *arguments, OptionKind kind);
bool arguments_have(const Arguments *arguments, const char *names);
