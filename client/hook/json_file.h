/*
 * Edits a JSON file that belongs to someone else. Only the bytes of the member that is added or removed
 * change, so its layout, order, numbers and comments stay as they are.
 *
 * Beside the text there is a copy of equal length with the comments blanked out. Parts are found in that
 * copy with span.h, and each edit is made at the same offset of both. An edit makes all earlier spans stale.
 */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/fault.h"

typedef struct JsonFile {
    const char *path;
    Buffer text;
    Buffer plain;
} JsonFile;

/* A file that is missing or empty reads as {}. Anything but one sound object is a fault. */
bool json_file_read(JsonFile *file, const char *path, bool allows_comments, Fault *fault);
void json_file_deinit(JsonFile *file);

Text json_file_root(const JsonFile *file);
/*
 * Adds an item, or a "key": value, at the end of a container. Each leading tab of its lines becomes one level
 * of the file's indent.
 */
void json_file_append(JsonFile *file, Text container, const char *lines);
/* Removes the item or member of a container that has this value. */
void json_file_remove(JsonFile *file, Text container, Text value);
