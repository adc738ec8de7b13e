/* Maps the recorded ids of events, approvals and grants to those that the replay gave them. Kept on disk. */
#pragma once

#include "proto/base/fault.h"

typedef struct Aliases Aliases;

Aliases *aliases_new(void);
void aliases_free(Aliases *aliases);
/* False if any operation has failed. After a failure, no lookup finds anything. */
bool aliases_are_sound(const Aliases *aliases, Fault *fault);

void aliases_set(Aliases *aliases, Text recorded, Text replayed);
/* Absent if there is none. It ends in NUL. */
Text aliases_get(Aliases *aliases, Text recorded, Arena *arena);
