/* The index of the write-ahead log, which lives in state.db-shm. See https://sqlite.org/walformat.html. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

typedef struct LogLength {
    int64_t frames;    /* committed; each holds one page */
    int64_t copied;    /* those of them that a checkpoint has put in the database file */
    int64_t attempted; /* and those that the last checkpoint set out to, which it says first */
} LogLength;

/* These take the database's file, of a connection that has read in WAL mode. */
LogLength log_index_length(sqlite3_file *database);
/* Makes SQLite build the index anew before its next read: it checks every frame, and takes none as copied. */
void log_index_discard(sqlite3_file *database);
