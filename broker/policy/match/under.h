/* The test `under`. */
#pragma once

#include "broker/policy/match/files.h"

/* Whether the path is in one of the directories, however a tool may read it. */
Truth path_is_under(Text path, TextList directories, Side side, Files *files, Work *work, Arena *arena);
