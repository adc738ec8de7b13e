/* Whole files. */
#pragma once

#include "proto/base/buffer.h"

/* Each adds to the content. False, with errno, if it fails: EFBIG once the content is larger than `most`. */
bool file_load(const char *path, Buffer *content, size_t most);
bool file_load_from(int fd, Buffer *content, size_t most);

/* All at once or not at all. A file that exists keeps its mode and owner, and a link to it stays a link. */
bool file_replace(const char *path, Text content);
