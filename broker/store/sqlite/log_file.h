/* How the writer's write-ahead log reaches the file system. */
#pragma once

#include <sqlite3.h>

/* The name of a SQLite VFS that is the default one in all else. */
const char *log_file_vfs(void);

/* About how many different pages a log of that VFS has been given since they were last forgotten. */
int log_file_pages(const sqlite3_file *file);
void log_file_forget_pages(sqlite3_file *file);
