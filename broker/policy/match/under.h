/* The test `under`. */
#pragma once

#include "broker/policy/match/files.h"

enum {
    MAX_PLACES = 5
};

typedef struct Places {
    Text items[MAX_PLACES]; /* absent where it is unclear */
    size_t count;
} Places;

/* The places that an absolute path can name. */
Places path_places(Text path, Side side, Files *files, Work *work, Arena *arena);
/* Whether the path is in one of the directories, however a tool may read it. */
Truth path_is_under(Text path, TextList directories, Side side, Files *files, Work *work, Arena *arena);
