/* Whether the store's paths still lead to the files that are open. If not, nobody else would see a commit. */
#pragma once

#include "proto/base/fault.h"
#include "proto/base/system.h"

typedef struct KnownFile {
    char *path;
    FileId id;
} KnownFile;

typedef struct Files {
    KnownFile database, log;
} Files;

/* Sets errno if it fails. */
bool files_init(Files *files, const char *database, const char *log);
void files_deinit(Files *files);

/* Any thread may ask. */
bool files_are_in_place(const Files *files, Fault *fault);
