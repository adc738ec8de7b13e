/* File paths as text. files.h follows links. */
#pragma once

#include "proto/base/text.h"

/* Absolute, and without a NUL. */
bool path_is_clear(Text path);
/* `~`, or `~/` and more. */
bool path_is_from_home(Text path);
/* Whether it starts like `file:/` or `https:/`. */
bool path_has_scheme(Text path);
/* A clear path with its `.`, `..`, `//` and last `/` resolved as text. */
Text path_normalize(Text path, Arena *arena);
/* Whether the path is that directory, or inside it. Both are normalized; an absent one is in nothing. */
bool path_is_within(Text path, Text directory);
