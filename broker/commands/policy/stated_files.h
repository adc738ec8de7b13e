/* The files that a test case states, and the worker's part in looking at them. */
#pragma once

#include "broker/decide/decide.h"

/* Each is a canonical map, or NULL. */
typedef struct StatedFiles {
    const Value *links;   /* from a link's own path to its target */
    const Value *folders; /* from a folder's real path to the names in it */
} StatedFiles;

/* Plans the call, and adds to it each answer that a worker with these files would give. */
Plan plan_with_files(const Policy *policy, Call *call, StatedFiles stated, Arena *arena);
