/* How the writer's write-ahead log reaches the file system. */
#pragma once

/* The name of a SQLite VFS that is the default one in all else. */
const char *log_file_vfs(void);
