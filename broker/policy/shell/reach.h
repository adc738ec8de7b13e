/* The files that a call reaches on the worker's disk, once its globs, searches and links are followed. */
#pragma once

#include "broker/policy/match/under.h"
#include "broker/policy/shell/effects.h"

typedef struct Reached {
    size_t part;
    FileAccess access;
    bool recursive;
    Text written;    /* normalized as text; absent if it is not known */
    TextList places; /* where that leads; an absent one is unclear */
} Reached;

typedef struct LargeSearch LargeSearch;

typedef struct Reach {
    const Reached *items;
    size_t count;
    const LargeSearch *large; /* those with more folders than can be listed; or NULL */
} Reach;

Reach reach_of(const Effects *effects, Files *files, Arena *arena, Work *work);
/* What the large searches reach besides, of the files that have one of those names, and the links. */
Reach reach_beyond(const LargeSearch *large, TextList names, FileAccess access, Files *files, Arena *arena,
                   Work *work);
/* Unclear if the worker cannot say. */
Truth file_exists_at(Text path, Files *files, Work *work);
