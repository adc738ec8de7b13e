/* What is known of common programs: which of their words are files, and what they do to them. */
#pragma once

#include "broker/policy/shell/programs/options.h"

typedef enum Behaviour {
    /* Any word may be a file that it reads or writes, and it may write in the folder that it runs in. */
    WORKS_ON_ANYTHING,
    /* The same for python and its like, whose options end at the script. Its own code may use any file. */
    INTERPRETS,
    /* Its operands are no files, or it only looks at their names, sizes and times. */
    OPENS_NOTHING,
    READS,
    READS_ONE_WRITES_NEXT,
    /* Any word may name a file to read, as in HEAD:FILE. */
    MAY_READ,
    WRITES,
    /* The first operand is a pattern or a script, unless an option gives one. CHANGES_MODE edits in place. */
    SEARCHES,
    RUNS_SED,
    RUNS_AWK,
    COPIES,
    MOVES,
    LINKS,
    ARCHIVES,
    PATCHES,
} Behaviour;

typedef struct Program {
    const char *names;
    Behaviour behaviour;
    OptionLists options;
    bool always_recurses; /* and passes over hidden files, if it has an option to see them */
} Program;

/* One that is not listed works on anything. */
const Program *program_named(Text name);
/* Notes the files that the command uses, and whether it may start other programs. */
Arguments run_as(const Run *run, const Program *program);

/* machine.c */
void note_machine_use(const Run *run, const Arguments *arguments);

/* runners.c */
void note_started_programs(const Run *run, const Program *program, const Arguments *arguments);

/* transfers.c */
void run_transfer(const Run *run, const Program *program, const Arguments *arguments);
void run_archive(const Run *run, const Arguments *arguments);
