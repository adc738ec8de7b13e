/*
 * A helper thread copies the log and syncs the database file, while the loop goes on committing. The log can
 * only start over once all of it is copied, so the loop itself copies the few frames that came meanwhile.
 *
 * SQLite before 3.51.3 can corrupt a database if one connection starts the log over just as another begins a
 * checkpoint (https://sqlite.org/wal.html#walresetbug). That cannot happen here. The helper is started only
 * while some frames are not yet copied, and then the log cannot start over until that same run has copied
 * them, which is the last thing that it does to the log.
 */
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_file.h"

#include <errno.h>

enum {
    CHECKPOINT_FRAMES = 2000,
    /* The helper goes again until no more than this is left for the loop, or until it is clear that it
       cannot catch up. */
    FEW_FRAMES = 128,
    MOST_ROUNDS = 4,
    RETRY_MS = 1000,
    /* After the log could not grow, it is kept to half that length for this long. */
    CRAMPED_MS = 60000,
};

static void run_checkpoint(void *context) {
    Checkpoint *checkpoint = context;
    sqlite3_file *file = sqlite_file(checkpoint->db, SQLITE_FCNTL_FILE_POINTER);
    int code =
        sqlite3_wal_checkpoint_v2(checkpoint->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, &checkpoint->copied);
    /* SQLite syncs the database file only if it has caught up, and would leave all that work to the loop. */
    checkpoint->outcome = code == SQLITE_OK ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : code;
    checkpoint->outcome_errno = errno;
}

static void take_outcome(Sqlite *sqlite, int code, int error) {
    Checkpoint *checkpoint = &sqlite->checkpoint;
    checkpoint->fault.code = FAULT_NONE;
    sqlite->log_seen.attempted = checkpoint->copied;
    space_renew_mark(&sqlite->space);
    if (code == SQLITE_OK || (code & 0xff) == SQLITE_BUSY)
        return;
    fault_set(&checkpoint->fault, FAULT_STORE_FAILED, "cannot copy the log into %s: %s",
              sqlite->files.database.path,
              (code & 0xff) == SQLITE_IOERR ? strerror(error) : sqlite3_errstr(code));
    checkpoint->rounds = 0;
    checkpoint->retry_at = clock_millis(CLOCK_MONOTONIC) + RETRY_MS;
    if (code == SQLITE_IOERR_FSYNC)
        flush_doubt(&sqlite->flush, &checkpoint->fault);
}

void checkpoint_collect(Sqlite *sqlite, bool should_wait) {
    Checkpoint *checkpoint = &sqlite->checkpoint;
    if (helper_collect(&checkpoint->helper, should_wait))
        take_outcome(sqlite, checkpoint->outcome, checkpoint->outcome_errno);
}

void checkpoint_now(Sqlite *sqlite, int mode) {
    checkpoint_collect(sqlite, true);
    int code = sqlite3_wal_checkpoint_v2(sqlite->db, NULL, mode, NULL, &sqlite->checkpoint.copied);
    take_outcome(sqlite, code, errno);
}

void checkpoint_moved_store(Sqlite *sqlite) {
    if (log_index_length(sqlite->file).frames)
        checkpoint_now(sqlite, SQLITE_CHECKPOINT_TRUNCATE);
}

void checkpoint_reset(Checkpoint *checkpoint) {
    checkpoint->rounds = 0;
    bool is_cramped = checkpoint->room && clock_millis(CLOCK_MONOTONIC) < checkpoint->cramped_until;
    checkpoint->due_at = is_cramped ? checkpoint->room : CHECKPOINT_FRAMES;
}

void checkpoint_full_log(Sqlite *sqlite) {
    Checkpoint *checkpoint = &sqlite->checkpoint;
    LogLength log = log_index_length(sqlite->file);
    if (log.copied == log.frames)
        return;
    checkpoint->room = log.frames < CHECKPOINT_FRAMES ? log.frames / 2 : 0;
    checkpoint->cramped_until = clock_millis(CLOCK_MONOTONIC) + CRAMPED_MS;
    checkpoint_now(sqlite, SQLITE_CHECKPOINT_PASSIVE);
    checkpoint_reset(checkpoint);
}

static void start_round(Checkpoint *checkpoint, LogLength log) {
    checkpoint->rounds++;
    checkpoint->copied_before = log.copied;
    helper_start(&checkpoint->helper);
}

/* After a run of the helper. */
static void go_on(Sqlite *sqlite, LogLength log) {
    Checkpoint *checkpoint = &sqlite->checkpoint;
    bool is_held_by_reader = log.copied == checkpoint->copied_before;
    bool has_started_over = log.copied < checkpoint->copied_before || log.frames < checkpoint->due_at;
    if (has_started_over || log.copied == log.frames) {
        checkpoint_reset(checkpoint);
    } else if (is_held_by_reader) {
        checkpoint->rounds = 0;
        checkpoint->due_at = log.frames + FEW_FRAMES;
    } else if (log.frames - log.copied > FEW_FRAMES && checkpoint->rounds < MOST_ROUNDS) {
        start_round(checkpoint, log);
    } else {
        checkpoint_now(sqlite, SQLITE_CHECKPOINT_PASSIVE);
        checkpoint_reset(checkpoint);
    }
}

const Fault *sqlite_checkpoint(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    Checkpoint *checkpoint = &sqlite->checkpoint;
    checkpoint_collect(sqlite, false);
    if (!checkpoint->helper.is_busy)
        scrub_between_transactions(sqlite);
    if (!checkpoint->helper.is_busy && !sqlite->flush.needs_repair && !sqlite->space.was_overwritten) {
        LogLength log = log_index_length(sqlite->file);
        bool is_due = checkpoint->fault.code ? clock_millis(CLOCK_MONOTONIC) >= checkpoint->retry_at
                                             : log.frames >= checkpoint->due_at;
        if (checkpoint->rounds)
            go_on(sqlite, log);
        else if (log.copied == log.frames)
            checkpoint->fault.code = FAULT_NONE;
        else if (is_due)
            start_round(checkpoint, log);
    }
    return checkpoint->fault.code ? &checkpoint->fault : NULL;
}

void checkpoint_init(Sqlite *sqlite) {
    static const char SETTINGS[] = "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL";
    Checkpoint *checkpoint = &sqlite->checkpoint;
    checkpoint->helper = (Helper){run_checkpoint, checkpoint, sqlite->bell};
    checkpoint_reset(checkpoint);
    int code = sqlite3_open_v2(sqlite->files.database.path, &checkpoint->db,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, log_file_vfs());
    if (!sqlite_succeeded(sqlite, code))
        return;
    sqlite3_extended_result_codes(checkpoint->db, true);
    sqlite3_db_config(checkpoint->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
    if (sqlite_succeeded(sqlite, sqlite3_exec(checkpoint->db, SETTINGS, NULL, NULL, NULL)) &&
        !helper_init(&checkpoint->helper))
        store_fail(&sqlite->store, "cannot start a thread: %s", strerror(errno));
}

void checkpoint_deinit(Checkpoint *checkpoint) {
    helper_deinit(&checkpoint->helper);
    sqlite3_close(checkpoint->db);
}
