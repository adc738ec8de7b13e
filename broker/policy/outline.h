/* A policy's parts, each with a hash of what it says, which tells what a new file changes. */
#pragma once

#include "proto/base/text.h"

#include <stdint.h>

/* A rule, a limit, an entry of `agents` or `tools`, or the whole of any other key. */
typedef struct Part {
    Text key;
    Text name; /* absent for a whole key */
    unsigned line;
    uint64_t hash;
} Part;

/* By key and name. */
typedef struct Outline {
    const Part *parts;
    size_t count;
} Outline;

typedef struct Difference {
    const char *change; /* added, removed or changed */
    Part part;          /* as the new policy has it, unless it was removed */
} Difference;

typedef struct Differences {
    const Difference *items;
    size_t count;
} Differences;

/* Its texts are copies. */
Differences outline_compare(Outline old, Outline new, Arena *arena);
