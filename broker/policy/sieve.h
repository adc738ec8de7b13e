/* Picks out the few of many entries whose patterns could match a name, without looking at the others. */
#pragma once

#include "proto/text.h"

#include <stdint.h>

typedef struct SieveNode SieveNode;
typedef struct SieveEntry SieveEntry;

/* A zeroed one is empty. Entries are numbered from 0. */
typedef struct Sieve {
    SieveNode *by_first_byte[UINT8_MAX + 1];
    SieveEntry *always;
    size_t entry_count;
} Sieve;

/* An entry may have any number of patterns. */
void sieve_add(Sieve *sieve, size_t entry, Text pattern, Arena *arena);

typedef struct Selection {
    const uint32_t *entries; /* ascending */
    size_t count;
} Selection;

/* Every entry with a pattern that matches the name in any ASCII case, and perhaps a few more. */
Selection sieve_select(const Sieve *sieve, Text name, Arena *arena);
