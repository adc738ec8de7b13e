/* File paths, judged as text: `.`, `..` and `//` are resolved, and links are not followed. */
#pragma once

#include "broker/policy/match/work.h"
#include "proto/base/text.h"

/* Absolute, and without a NUL. */
bool path_is_clear(Text path);
/* The names that lead from the root to a clear path. They point into it. */
TextList path_resolve(Text path, Arena *arena);
/* Whether the path is that resolved directory, or inside it. */
Truth path_is_under(Text path, TextList directory);
