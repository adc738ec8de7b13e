/*
 * The tests `runs`, `reads`, `writes` and `touches`. A call's commands are taken apart once, for all of them.
 */
#pragma once

#include "broker/policy/match/argument.h"

/* The arguments that a `tools` entry names, to say where a call's commands and files are. */
typedef enum FileArgument {
    COMMAND_ARG,
    PATCH_ARG,
    READS_ARG,
    WRITES_ARG,
    DIRECTORY_ARG,
    FILE_ARGUMENT_COUNT,
} FileArgument;

Truth judge_commands(const Value *command, CommandPatterns patterns, Side side, Inspection *inspection);
/* False on either side if the tool's entry names no commands or files. */
Truth judge_files(TextList patterns, FileAccess access, Side side, Inspection *inspection);
/* Whether an argument that judge_files() would read is masked or cut, in a stored call. */
bool files_are_masked(Inspection *inspection, bool all_hidden);
