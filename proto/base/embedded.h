/* Files built into a program by embed_files() of embed.cmake. */
#pragma once

#include "proto/base/text.h"

/* A table of these is sorted by name, and ends with a NULL name. */
typedef struct EmbeddedFile {
    const char *name; /* without its directory */
    Text content;     /* followed by a NUL */
} EmbeddedFile;
