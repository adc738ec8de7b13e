/* Copying the log into the database file, so that the log can start over. */
#pragma once

#include "broker/store/sqlite/helper.h"
#include "broker/store/store.h"

#include <sqlite3.h>

typedef struct Sqlite Sqlite;

typedef struct Checkpoint {
    sqlite3 *db; /* the helper's own connection */
    Helper helper;
    int outcome; /* of the helper's last run, with its errno */
    int outcome_errno;
    int copied; /* frames, by the end of our last checkpoint */

    int64_t due_at;        /* the length of the log, in frames, at which the next one begins */
    int64_t copied_before; /* the helper's last run */
    int rounds;            /* that the helper has run for the one that is under way */
    Fault fault;           /* of the last one */
    Millis retry_at;
    int64_t room; /* in frames, of a log that could not grow */
    Millis cramped_until;
} Checkpoint;

void checkpoint_init(Sqlite *sqlite);
void checkpoint_deinit(Checkpoint *checkpoint);

/* Takes the next step, if one is due. Between transactions only. */
const Fault *sqlite_checkpoint(Store *store);
/* Takes note of the helper's run, if it has ended. */
void checkpoint_collect(Sqlite *sqlite, bool should_wait);
/* A whole one, in place. */
void checkpoint_now(Sqlite *sqlite, int mode);
/* After a write to the log has failed, perhaps for lack of space: lets it start over. */
void checkpoint_full_log(Sqlite *sqlite);
/* Empties the log. A file that has moved needs what is in it, and one put in its place would be ruined. */
void checkpoint_moved_store(Sqlite *sqlite);
/* For a log of which nothing counts as copied. */
void checkpoint_reset(Checkpoint *checkpoint);
