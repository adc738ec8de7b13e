/* Disk space that is set aside, so that a store on a full disk can still be opened and pruned. */
#pragma once

#include "broker/store/store.h"

typedef struct Sqlite Sqlite;

typedef struct Space {
    int file; /* the database; closing it drops SQLite's locks, so that comes last */
    int64_t page_size;
    int64_t size; /* of the file, as we last made it */

    /* As of the last count of its pages: */
    int64_t slack;       /* unused bytes, beside the reserve */
    int64_t changes;     /* SQLite's count of changed rows */
    int64_t bytes_bound; /* to statements since then */

    uint8_t mark[16];
    bool is_marked;
    bool was_overwritten;
} Space;

void space_init(Sqlite *sqlite);
/* After SQLite has closed the database, and so emptied its log, which had that size. */
void space_deinit(Sqlite *sqlite, int64_t log_size);

/* Before anything is read. The store fails if another file has been copied over ours. */
void space_check_mark(Sqlite *sqlite);
/* Before a commit. The store fails if there is no room for it. */
void space_check_commit(Sqlite *sqlite);
/* The store fails if it is down to its reserve. */
void space_check_room(Sqlite *sqlite);
/* After the log was cut to nothing. */
void space_reserve_log(const Sqlite *sqlite, int64_t size);
/* Marks the file anew, once its content has changed. */
void space_renew_mark(Space *space);
