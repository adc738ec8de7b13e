/* Making a Unix socket's file, and opening a file to a group. */
#pragma once

#include "proto/base/fault.h"

#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

/* By name or number. NO_GROUP if there is none. */
gid_t group_named(const char *name);

/* A socket that is bound but not yet listening, or -1. It takes the place of one that nobody listens on. */
int socket_file_bind(const char *path, Fault *fault);

/* Sets the mode, with the group's bits added unless it is NO_GROUP. */
bool share_path(const char *path, mode_t mode, gid_t group, mode_t group_bits, Fault *fault);
/* Sets the fault from errno, and is false. */
bool fail_on_path(Fault *fault, const char *verb, const char *path);
