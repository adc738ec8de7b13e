/*
 * When a sync fails, Linux marks the file's pages as clean, though they never reached the disk. They can
 * still be read from memory for a while, and the next sync reports success. But the log is only as good as
 * its first bad frame, so every later commit would be lost in a power cut.
 *
 * The repair therefore writes the whole log again and syncs it. Then SQLite checks its frames, and copies all
 * of them again at the next checkpoint, which mends the database file too.
 */
#include "broker/store/sql.h"
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_index.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool sync_log(const Sqlite *sqlite, Fault *fault) {
    if (fdatasync(sqlite->flush.log) < 0)
        return FAIL(fault, FAULT_STORE_FAILED, "cannot flush to the disk: %s", strerror(errno));
    return files_are_in_place(&sqlite->files, fault);
}

static void run_flush(void *context) {
    Sqlite *sqlite = context;
    sqlite->flush.outcome.code = FAULT_NONE;
    sync_log(sqlite, &sqlite->flush.outcome);
}

static void take_outcome(Flush *flush) {
    if (flush->outcome.code)
        flush_doubt(flush, &flush->outcome);
    else
        flush->flushed = flush->covering;
}

static void collect(Flush *flush, bool should_wait) {
    if (helper_collect(&flush->helper, should_wait))
        take_outcome(flush);
}

void flush_doubt(Flush *flush, const Fault *cause) {
    flush->doubted = flush->committed;
    flush->cause = *cause;
    flush->needs_repair = true;
}

void sqlite_flush(Store *store, bool in_place) {
    Flush *flush = &((Sqlite *)store)->flush;
    collect(flush, in_place);
    if (flush->helper.is_busy || flush->needs_repair || flush->flushed == flush->committed)
        return;
    flush->covering = flush->committed;
    if (in_place) {
        run_flush(store);
        take_outcome(flush);
    } else {
        helper_start(&flush->helper);
    }
}

FlushState sqlite_flush_state(Store *store, int64_t commit, Fault *fault) {
    Flush *flush = &((Sqlite *)store)->flush;
    collect(flush, false);
    if (commit > flush->doubted)
        return commit <= flush->flushed ? FLUSH_DONE : FLUSH_PENDING;
    *fault = flush->cause;
    return FLUSH_FAILED;
}

int64_t sqlite_last_durable_commit(Store *store) {
    return ((Sqlite *)store)->flush.committed;
}

static bool rewrite(int file) {
    char block[64 << 10];
    ssize_t size;
    for (off_t at = 0; (size = pread(file, block, sizeof block, at)) > 0; at += size)
        if ((size = pwrite(file, block, (size_t)size, at)) < 0)
            break;
    return size == 0;
}

/* Each descriptor reports a failed write-back once, and would otherwise do so after the repair. */
static void forget_old_errors(Sqlite *sqlite) {
    sqlite3 *helper = sqlite->checkpoint.db;
    sqlite3_file *files[] = {sqlite->file, sqlite->log, sqlite_file(helper, SQLITE_FCNTL_FILE_POINTER),
                             sqlite_file(helper, SQLITE_FCNTL_JOURNAL_POINTER)};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        files[i]->pMethods->xSync(files[i], SQLITE_SYNC_NORMAL);
    fdatasync(sqlite->flush.log);
}

void flush_repair(Sqlite *sqlite) {
    Flush *flush = &sqlite->flush;
    Store *store = &sqlite->store;
    collect(flush, true);
    checkpoint_collect(sqlite, true);
    Fault fault;
    if (!files_are_in_place(&sqlite->files, &fault)) {
        checkpoint_moved_store(sqlite);
        store_fail(store, "%s", fault.message);
        return;
    }
    forget_old_errors(sqlite);
    if (!rewrite(flush->log) || fdatasync(flush->log) < 0) {
        store_fail(store, "cannot flush to the disk: %s", strerror(errno));
        return;
    }

    int64_t frames = log_index_length(sqlite->file).frames;
    log_index_discard(sqlite->file);
    sql_number(store, "SELECT count(*) FROM sqlite_schema", NO_CELLS);
    checkpoint_reset(&sqlite->checkpoint);
    sqlite->log_seen = log_index_length(sqlite->file);
    sqlite->space.is_marked = false;
    flush->needs_repair = store_fault(store);
    flush->flushed = ++flush->committed;
    /* Failing this transaction makes our caller forget what it remembers of them. */
    if (log_index_length(sqlite->file).frames < frames)
        store_fail(store, "the disk lost the commits that it had failed to flush");
}

void flush_init(Sqlite *sqlite) {
    Flush *flush = &sqlite->flush;
    *flush = (Flush){.doubted = NO_NUMBER, .helper = {run_flush, sqlite, sqlite->bell}};
    flush->log = open(sqlite->files.log.path, O_RDWR | O_CLOEXEC);
    if (flush->log < 0 || !helper_init(&flush->helper))
        store_fail(&sqlite->store, "cannot prepare to flush: %s", strerror(errno));
    else if (!store_fault(&sqlite->store) && log_index_length(sqlite->file).frames)
        flush_repair(sqlite);
}

void flush_deinit(Flush *flush) {
    collect(flush, true);
    helper_deinit(&flush->helper);
    if (flush->log >= 0)
        close(flush->log);
}
