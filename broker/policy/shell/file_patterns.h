/* The patterns of `reads`, `writes` and `touches`, which work like the lines of a .gitignore. */
#pragma once

#include "broker/policy/shell/reach.h"

/* NULL, or what the text should have been. */
const char *file_pattern_check(Text text);

/* The patterns, with the folders in them looked up on the worker's disk. */
typedef struct FileMatcher FileMatcher;
const FileMatcher *file_matcher_new(TextList patterns, Side side, Files *files, Arena *arena, Work *work);

/* `decider` gets the path that settled it. */
Truth file_matches(const FileMatcher *matcher, const Reached *file, Text *decider, Work *work);
/* Whether a pattern such as $*TOKEN matches the name of a variable. */
Truth variable_matches(const FileMatcher *matcher, Text name, Work *work);
