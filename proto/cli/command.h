/* Subcommands and their options, as tables. Both executables parse, explain and refuse through this. */
#pragma once

#include "proto/base/timestamp.h"

typedef enum ExitStatus {
    EXIT_DONE,   /* or allowed */
    EXIT_DENIED, /* or found wrong */
    EXIT_USAGE,
    EXIT_NEEDS_APPROVAL,
    EXIT_COULD_NOT_ASK,
} ExitStatus;

/* A value that is not of its kind is a usage error before the command runs, and so is one given twice. */
typedef enum OptionKind {
    OPTION_FLAG,
    OPTION_TEXT,     /* never empty: that is most often an unset shell variable */
    OPTION_NOTE,     /* text; an empty one counts as not given */
    OPTION_LIST,     /* separated by commas, and may be repeated */
    OPTION_NUMBER,   /* whole, from 0 */
    OPTION_DURATION, /* 90s, 1h30m */
    OPTION_TIME,     /* a time, a date, or a duration that means so long ago */
} OptionKind;

/* As in {"since", OPTION_TIME, "WHEN", "Only events from then on"}. */
typedef struct Option {
    const char *name;
    OptionKind kind;
    const char *placeholder;
    const char *help;
} Option;

/* A table of options, for a Command at file scope. */
#define OPTIONS(...) ((const Option[]){__VA_ARGS__, {0}})

typedef struct Invocation Invocation;

typedef struct Command {
    const char *name;
    const char *operands; /* as help shows them: "FILE [CASES]" */
    const char *summary;  /* one short line, with no full stop */
    const char *details;  /* optional paragraphs for --help, already wrapped */
    size_t min_operands;
    size_t max_operands;
    const Option *options;        /* beside --dir, --json and --help, which every command has */
    const Option *shared_options; /* a second table, for options that several commands have */
    bool takes_program;           /* "-- PROGRAM..." must end the line */
    bool unparsed;                /* run() gets only argv, even for --help */
    int usage_status;             /* in place of EXIT_USAGE */
    int (*run)(const Invocation *invocation);
    /*
     * Ends with NULL; run, if any, is for when none is named. One with a summary and no name is a heading in
     * the help.
     */
    const struct Command *const *subcommands;
} Command;

struct Invocation {
    const Command *command;
    const char *name;      /* "callwarden policy check" */
    char **argv;           /* as main() got it */
    const char *dir;       /* --dir, or NULL: see path_in_dir() */
    bool json;             /* --json */
    const char **operands; /* NULL from operand_count on, up to max_operands */
    size_t operand_count;
    char **program; /* what follows "--", ending with NULL, if the command takes a program */
    Arena *arena;   /* lasts until run() returns */
    struct Setting *settings;
};

/* All of main(): finds the subcommand, parses, runs it, and sees that its output was written. */
int command_main(const Command *root, int argc, char **argv);

/* Prints the problem and where the help is. Returns the status to exit with. */
int usage_error(const Invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each takes the name of an option in the command's tables; any other name aborts. */
bool option_given(const Invocation *invocation, const char *name);
/* As it was typed, or NULL. */
const char *option_text(const Invocation *invocation, const char *name);
/* A number, or the Millis of a duration or a time. */
int64_t option_number(const Invocation *invocation, const char *name, int64_t otherwise);
/* Each item ends in NUL. */
TextList option_list(const Invocation *invocation, const char *name);
