/* Runs other programs. They die with the test, and see none of the developer's CALLWARDEN_ settings. */
#pragma once

#include "tests/support/scratch.h"

#include <sys/types.h>

#define CALLWARDEN BIN_DIR "/callwarden"

typedef struct Launch {
    const char *const *argv; /* STRINGS(...); the first is looked up in PATH */
    const char *const *env;  /* STRINGS("NAME=value") to set, or "NAME" to unset */
    const char *directory;   /* to run in */
    const char *input;       /* all of its standard input; by default, nothing */
    bool interactive;        /* standard input is Program.input instead */
    void (*prepare)(void);   /* runs in the child, before exec */
} Launch;

/* Its output goes to files in memory, so it never waits for the test to read. */
typedef struct Program {
    pid_t pid;
    int input; /* if interactive: a pipe, which program_wait() closes */
    int out;
    int err;
    bool ended;
    int status;
} Program;

typedef struct Outcome {
    int status; /* as a shell gives it: 128 plus the signal, if one ended it */
    const char *out;
    const char *err;
} Outcome;

Program program_start(Launch launch);
/* What it has written so far. */
const char *program_out(const Program *program);
const char *program_err(const Program *program);
bool program_has_ended(Program *program);
Outcome program_wait(Program *program);
/* Sends the signal, and waits. */
Outcome program_end(Program *program, int signal);

Outcome program_run(Launch launch);
#define RUN(...) program_run((Launch){.argv = STRINGS(__VA_ARGS__)})

/* Shows what the program said, if the status is another. */
#define assert_status(outcome, expected) assert_status_at(outcome, expected, __FILE__, __LINE__)
Outcome assert_status_at(Outcome outcome, int expected, const char *file, int line);

/* Both lists in one. Either may be NULL. */
const char *const *strings_join(const char *const *first, const char *const *second);
