/* Picks out the few of many entries whose patterns could match a name, without looking at the others. */
#pragma once

#include "proto/base/text.h"

#include <stdint.h>

typedef struct PatternIndexNode PatternIndexNode;
typedef struct PatternIndexEntry PatternIndexEntry;

/* A zeroed one is empty. Entries are numbered from 0. */
typedef struct PatternIndex {
    PatternIndexNode *by_first_byte[UINT8_MAX + 1];
    PatternIndexEntry *always;
    size_t entry_count;
} PatternIndex;

/* An entry may have any number of patterns. */
void pattern_index_add(PatternIndex *index, size_t entry, Text pattern, Arena *arena);

typedef struct Selection {
    const uint32_t *entries; /* ascending */
    size_t count;
} Selection;

/* Every entry with a pattern that matches the name in any ASCII case, and perhaps a few more. */
Selection pattern_index_select(const PatternIndex *index, Text name, Arena *arena);
/* The same for two names, of which the second may be absent. */
Selection pattern_index_select_either(const PatternIndex *index, Text name, Text other, Arena *arena);
