/*
 * A commit goes to the log, and its pages reach the database file later. If the disk had filled by then, the
 * log could never start over, and not even a DELETE could be committed. So the database file is made long
 * enough before each commit, with a reserve that only pruning and a start may use. The log keeps its own
 * blocks.
 *
 * The last bytes of that unused end are a random mark. If it goes, another file was copied over ours.
 */
#include "broker/store/sql.h"
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_index.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RESERVE_PAGES = 64,
    /* A healthy store has room for a few calls beside that. */
    HEALTHY_PAGES = 32,
    /* The pages are counted only when the rows since the last count could have taken all the slack. */
    BYTES_FOR_A_ROW = 1024,
    /* The file grows by an eighth of its size, within these bounds. */
    SHORTEST_STEP_PAGES = 32,
    LONGEST_STEP_PAGES = 1024,
    LEAST_LOG_BYTES = 1 << 20,
    MOST_LOG_BYTES = 8 << 20,
};

static off_t place_of_mark(const Space *space) {
    return space->size - (off_t)sizeof space->mark;
}

static bool has_mark(const Space *space) {
    uint8_t found[sizeof space->mark];
    ssize_t size = pread(space->file, found, sizeof found, place_of_mark(space));
    return size < 0 || (size == sizeof found && memcmp(found, space->mark, sizeof found) == 0);
}

static bool write_mark(Space *space) {
    randombytes_buf(space->mark, sizeof space->mark);
    return pwrite(space->file, space->mark, sizeof space->mark, place_of_mark(space)) == sizeof space->mark;
}

void space_renew_mark(Space *space) {
    space->is_marked = space->is_marked && has_mark(space) && write_mark(space);
}

static int64_t pages_in_use(Sqlite *sqlite) {
    return sql_number(&sqlite->store, "PRAGMA page_count", NO_CELLS);
}

static void take_measure(Space *space, int64_t used) {
    struct stat status;
    space->slack = 0;
    space->size = fstat(space->file, &status) == 0 ? status.st_size : 0;
    space->is_marked = used >= 0 && space->size / space->page_size > used && write_mark(space);
}

/* Returns an error number. */
static int grow_to(Space *space, int64_t pages) {
    return posix_fallocate(space->file, space->size, pages * space->page_size - space->size);
}

/* Zero if there is room for that many pages more and the reserve, in the file or on the disk. */
static int make_room(Sqlite *sqlite, int64_t used, int64_t more) {
    Space *space = &sqlite->space;
    int64_t needed = used + more + RESERVE_PAGES;
    if (space->size / space->page_size >= needed || store_fault(&sqlite->store))
        return 0;
    int64_t step = used / 8 < LONGEST_STEP_PAGES ? SHORTEST_STEP_PAGES + used / 8 : LONGEST_STEP_PAGES;
    int error = grow_to(space, needed + step) == 0 ? 0 : grow_to(space, needed);
    take_measure(space, used);
    int64_t pages = space->size / space->page_size;
    if (error && pages > used &&
        pages + sql_number(&sqlite->store, "PRAGMA freelist_count", NO_CELLS) >= needed)
        return 0;
    return error;
}

static void fail_as_full(Sqlite *sqlite, int error) {
    store_fail(&sqlite->store, "%s cannot grow: %s", sqlite->files.database.path,
               error == ENOSPC ? "the disk is full" : strerror(error));
}

void space_check_room(Sqlite *sqlite) {
    int error = make_room(sqlite, pages_in_use(sqlite), HEALTHY_PAGES);
    if (error)
        fail_as_full(sqlite, error);
}

/* Another program's checkpoint cuts the unused end off, which does no harm. */
static bool was_changed_through_sqlite(Sqlite *sqlite) {
    LogLength log = log_index_length(sqlite->file);
    return log.frames != sqlite->log_seen.frames || log.attempted != sqlite->log_seen.attempted ||
           log.attempted == log.frames;
}

/* Our log would ruin the file that is there now. */
static void put_log_aside(Sqlite *sqlite) {
    CLEANUP(buffer_deinit) Buffer aside = {0};
    buffer_format(&aside, "%s.orphaned", sqlite->files.log.path);
    rename(sqlite->files.log.path, buffer_string(&aside));
    sqlite->space.was_overwritten = true;
    sqlite->space.is_marked = sqlite->checkpoint_at_close = false;
}

void space_check_mark(Sqlite *sqlite) {
    Space *space = &sqlite->space;
    if (space->file >= 0 && !space->was_overwritten && !sqlite->checkpoint.helper.is_busy &&
        !(space->is_marked && has_mark(space))) {
        if (!space->is_marked || was_changed_through_sqlite(sqlite))
            take_measure(space, pages_in_use(sqlite));
        else
            put_log_aside(sqlite);
    }
    if (space->was_overwritten)
        store_fail(&sqlite->store, "%s was replaced while the broker ran; restart the broker",
                   sqlite->files.database.path);
}

void space_check_commit(Sqlite *sqlite) {
    Space *space = &sqlite->space;
    int64_t changes = sqlite3_total_changes64(sqlite->db);
    int64_t most_added = (changes - space->changes) * BYTES_FOR_A_ROW + 2 * space->bytes_bound;
    if (changes == space->changes || most_added < space->slack)
        return;
    int64_t used = pages_in_use(sqlite);
    int error = make_room(sqlite, used, 0);
    space->changes = changes;
    space->bytes_bound = 0;
    space->slack = error ? 0 : space->size - (used + RESERVE_PAGES) * space->page_size;
    if (error && !(sqlite->store.may_use_reserve && used < sqlite->space.size / sqlite->space.page_size))
        fail_as_full(sqlite, error);
}

void space_reserve_log(const Sqlite *sqlite, int64_t size) {
    int log = open(sqlite->files.log.path, O_WRONLY | O_CLOEXEC);
    if (log < 0)
        return;
    posix_fallocate(log, 0,
                    size < LEAST_LOG_BYTES  ? LEAST_LOG_BYTES
                    : size < MOST_LOG_BYTES ? size
                                            : MOST_LOG_BYTES);
    close(log);
}

void space_init(Sqlite *sqlite) {
    Space *space = &sqlite->space;
    space->page_size = sql_number(&sqlite->store, "PRAGMA page_size", NO_CELLS);
    if (store_fault(&sqlite->store))
        return;
    space->file = open(sqlite->files.database.path, O_RDWR | O_CLOEXEC);
    if (space->file < 0 || sodium_init() < 0) {
        store_fail(&sqlite->store, "cannot prepare to write: %s", strerror(errno));
        return;
    }
    take_measure(space, pages_in_use(sqlite));
    sqlite->log_seen = log_index_length(sqlite->file);
    space_reserve_log(sqlite, 0);
}

void space_deinit(Sqlite *sqlite, int64_t log_size) {
    Fault fault;
    if (sqlite->space.file < 0)
        return;
    if (files_are_in_place(&sqlite->files, &fault))
        space_reserve_log(sqlite, log_size);
    close(sqlite->space.file);
}
