/* How the writer's write-ahead log reaches the file system. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

/* The name of a SQLite VFS that is the default one in all else. It needs `synchronous = FULL`. */
const char *log_file_vfs(void);

/* These take a log of that VFS. While this is set, the sync of a commit is left for the caller to make. */
void log_file_put_off_syncs(sqlite3_file *file, bool put_off);
/* Drops what a transaction that was rolled back has not yet written. */
void log_file_discard(sqlite3_file *file);
