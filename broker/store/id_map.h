/* Maps the recorded ids of events, approvals and grants to those that the replay gave them. Kept on disk. */
#pragma once

#include "proto/base/fault.h"

typedef struct IdMap IdMap;

IdMap *id_map_new(void);
void id_map_free(IdMap *ids);
/* False if any operation has failed. After a failure, no lookup finds anything. */
bool id_map_is_sound(const IdMap *ids, Fault *fault);

void id_map_set(IdMap *ids, Text recorded, Text replayed);
/* Absent if there is none. It ends in NUL. */
Text id_map_get(IdMap *ids, Text recorded, Arena *arena);
