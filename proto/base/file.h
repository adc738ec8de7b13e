/* Whole files, into memory. */
#pragma once

#include "proto/base/buffer.h"

/* Each adds to the content. False, with errno, if it fails: EFBIG once the content is larger than `most`. */
bool file_read(const char *path, Buffer *content, size_t most);
bool file_read_from(int fd, Buffer *content, size_t most);
