/* The patterns of `reads`, `writes` and `touches`, which work like the lines of a .gitignore. */
#pragma once

#include "broker/policy/shell/reach.h"

/* NULL, or what the text should have been. */
const char *file_pattern_check(Text text);

/* The patterns, with the folders in them looked up on the worker's disk. */
typedef struct FileMatcher FileMatcher;
const FileMatcher *file_matcher_new(TextList patterns, Side side, Files *files, Arena *arena, Work *work);

/*
 * The last name of each pattern that could go against a call. A file with none of them in its path meets
 * none.
 */
TextList file_matcher_names(const FileMatcher *matcher, Arena *arena);

/* `decider` gets the path that settled it. */
Truth file_matches(const FileMatcher *matcher, const Reached *file, Text *decider, Work *work);
/* Whether a pattern such as $*TOKEN matches the name of a variable. */
Truth variable_matches(const FileMatcher *matcher, Text name, Work *work);
