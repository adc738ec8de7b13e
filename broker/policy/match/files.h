/*
 * What the policy knows of the worker's files. The broker may not see them, so it asks the worker: a lookup
 * that the call has no answer for is noted as missing, and answered with a guess (no link, an empty folder)
 * so that matching goes on and finds the rest in the same round. A plan with anything missing is thrown away,
 * and the worker sends the call again with the answers.
 */
#pragma once

#include "broker/policy/call.h"
#include "broker/policy/match/work.h"

enum {
    /* For one call, links and folders together. This also bounds the rounds, as each adds at least one. */
    MAX_FILE_FACTS = 4096,
    MAX_PATH_BYTES = 4096,
};

typedef struct Files Files;

/* It borrows the call. */
Files *files_new(const Call *call, Arena *arena);

/*
 * The path with the call's `cwd` before a relative one, and its `home` for a `~`. Absent if that is unclear.
 */
Text files_absolute(Files *files, Text path);
/*
 * Where the path leads: absolute, with every link followed and no `.` or `..`. For a worker that cannot look,
 * the path as text. Absent if that is unclear.
 */
Text files_real_path(Files *files, Text path, Work *work);
/* The names in a folder. False if they are unclear, as they always are for a worker that cannot look. */
bool files_in_folder(Files *files, Text path, TextList *names, Work *work);
/*
 * The paths, from that folder on, of all below it that has one of the names, in which * is any run of
 * characters; and with `links`, of every link. False if they are unclear.
 */
bool files_below(Files *files, Text folder, TextList names, bool links, TextList *paths, Work *work);

typedef struct MissingFacts {
    TextList links;
    TextList folders;
} MissingFacts;

/* These three take NULL. */
bool files_are_missing(const Files *files);
MissingFacts files_missing(const Files *files);

/* The facts that matching used. Each is NULL or absent if none of its kind was. */
typedef struct UsedFacts {
    Text cwd;
    Text home;
    const Value *links; /* only the paths that lead somewhere else than their text says */
    const Value *folders;
} UsedFacts;

UsedFacts files_used(const Files *files);
