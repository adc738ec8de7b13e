/* The id that a replay gave to what the history knows by another. They are kept in a temporary file. */
#pragma once

#include "proto/base/fault.h"

typedef struct Aliases Aliases;

Aliases *aliases_new(void);
void aliases_free(Aliases *aliases);
/* A failure sticks, and from then on nothing is found. */
bool aliases_are_sound(const Aliases *aliases, Fault *fault);

void aliases_set(Aliases *aliases, Text recorded, Text replayed);
/* Absent if there is none. It ends in NUL. */
Text aliases_get(Aliases *aliases, Text recorded, Arena *arena);
