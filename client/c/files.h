/*
 * Answers to what the broker asks about this process's files: where a path really leads, and what a folder
 * holds.
 */
#pragma once

#include "proto/wire/pack.h"
#include "proto/wire/scan.h"

/* The members of one map, packed, without its header. */
typedef struct Answers {
    Buffer members;
    size_t count;
} Answers;

/* Zero it to start. */
typedef struct FileFacts {
    Answers links;
    Answers folders;
    size_t values; /* in both */
} FileFacts;

/* Leaves it empty and usable. */
void file_facts_deinit(FileFacts *facts);
/* Adds the answers to a `look`. False if it asks nothing, or if they do not fit in the room. */
bool file_facts_gather(FileFacts *facts, const Value *look, Bounds room);
void file_facts_pack(const FileFacts *facts, Buffer *out);
