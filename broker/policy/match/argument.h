/* Paths into a call's arguments, and tests on what they lead to. */
#pragma once

#include "broker/policy/match/files.h"
#include "broker/policy/match/regex.h"
#include "broker/policy/provenance/questions.h"
#include "broker/policy/shell/runs.h"

#define NO_POSITION SIZE_MAX

typedef struct PathStep {
    Text key;
    size_t position; /* in a list; NO_POSITION unless the key is a number */
} PathStep;

typedef struct ArgumentPath {
    Text text; /* absent if there is no path */
    const PathStep *steps;
    size_t count;
} ArgumentPath;

/* False if a step is empty. The path points into the text. */
bool argument_path_parse(Text text, Arena *arena, ArgumentPath *path);
/*
 * The single value at the path, without searching through lists. NULL if it is absent or nil. The arguments
 * must be canonical.
 */
const Value *argument_at(const ArgumentPath *path, const Value *args);
/* Whether the path, in another ASCII case, leads to another value. A tool might read either. */
bool argument_is_ambiguous(const ArgumentPath *path, const Value *args);

/* One value must pass every test that is set. */
typedef struct ArgumentTest {
    ArgumentPath path;
    const Value *equals;
    const Value *in; /* an array */
    const Value *min;
    const Value *max;
    TextList contains;
    const Regex *matches;
    TextList under;
    bool has_hosts;
    TextList hosts;
    CommandPatterns runs;
    const ProvenanceTest *provenance; /* or NULL */
} ArgumentTest;

/* What the tests on one call's arguments draw on. */
typedef struct Inspection {
    Work work;
    Files *files;
    Arena *arena;
    const Questions *questions; /* that the tests so far have left open */
    size_t phrase_count;
    const struct Policy *policy;
    const Call *call;
    const ArgumentPath *file_arguments; /* from the call's `tools` entry, once a test has needed them */
    Examined *examined;                 /* the commands and paths that have been taken apart */
    Decider decider;                    /* of the last test on those that did not go the usual way */
} Inspection;

/*
 * A test on provenance cannot be answered yet. It counts as true here, and is added to the inspection's open
 * questions.
 */
bool argument_test_holds(const ArgumentTest *test, const Value *args, Side side, Inspection *inspection);
/* Whether the path leads to a value that is masked, even in part, or through one. */
bool argument_is_masked(const ArgumentPath *path, const Value *args);
