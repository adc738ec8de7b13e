/*
 * SQLite leaves old bytes in free pages, in the unused parts of live pages, and in its log. VACUUM would
 * clear the first two, but would stop the broker for as long as it takes to copy the store. This works in
 * short steps:
 *
 * 1. A table is filled with zeros until no page is free, and emptied again.
 * 2. The unused bytes of every page are set to zero, directly in the file. Nobody reads those bytes, so
 * neither a reader nor a crash can notice. Before each step the log is copied and the cache dropped, or an
 * old copy of a page could later be written over the clean one.
 * 3. The log is cut to nothing.
 *
 * The table exists for as long as a scrub is due, so that one which is interrupted starts again.
 * The layout of a page is in https://sqlite.org/fileformat2.html.
 */
#include "broker/store/sql.h"
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_index.h"

#include <errno.h>

enum {
    BYTES_PER_STEP = 2 << 20,
    FILE_HEADER_SIZE = 100,
    /* Past this many pages, a link to the next overflow page could be taken for the type of a tree page. */
    MAX_PAGES = 1 << 25,
};

static size_t read_16(const uint8_t *bytes) {
    return (size_t)bytes[0] << 8 | bytes[1];
}

static bool clear(uint8_t *page, size_t start, size_t end) {
    bool was_dirty = false;
    for (size_t i = start; i < end && !was_dirty; i++)
        was_dirty = page[i];
    if (was_dirty)
        memset(page + start, 0, end - start);
    return was_dirty;
}

/* Clears the gap before the cells, and the free blocks among them. Returns whether the page has changed. */
static bool clear_unused(uint8_t *page, size_t size, size_t header) {
    enum {
        INDEX_BRANCH = 2,
        TABLE_BRANCH = 5,
        INDEX_LEAF = 10,
        TABLE_LEAF = 13
    };
    bool is_branch = page[header] == INDEX_BRANCH || page[header] == TABLE_BRANCH;
    if (!is_branch && page[header] != INDEX_LEAF && page[header] != TABLE_LEAF)
        return false;
    size_t gap = header + (is_branch ? 12 : 8) + 2 * read_16(page + header + 3);
    size_t cells = read_16(page + header + 5) ? read_16(page + header + 5) : 1 << 16;
    if (gap > cells || cells > size)
        return false;
    bool changed = clear(page, gap, cells);
    for (size_t block = read_16(page + header + 1), least = cells; block >= least && block + 4 <= size;
         block = read_16(page + block)) {
        least = block + read_16(page + block + 2);
        if (least < block + 4 || least > size)
            break;
        changed |= clear(page, block + 4, least);
    }
    return changed;
}

/* Returns a SQLite result code: SQLITE_DONE after the last page. */
static int clear_pages(sqlite3_file *file, int64_t *done) {
    const sqlite3_io_methods *io = file->pMethods;
    uint8_t header[FILE_HEADER_SIZE];
    sqlite3_int64 file_size;
    int code = io->xRead(file, header, sizeof header, 0);
    if (code != SQLITE_OK || (code = io->xFileSize(file, &file_size)) != SQLITE_OK)
        return code;
    int size = read_16(header + 16) == 1 ? 1 << 16 : (int)read_16(header + 16);
    bool has_pointer_maps = read_16(header + 52) || read_16(header + 54);
    if (!size || has_pointer_maps || file_size / size >= MAX_PAGES)
        return SQLITE_TOOBIG;
    CLEANUP(memory_release) uint8_t *page = memory_new((size_t)size);
    for (int64_t last = *done + BYTES_PER_STEP / size; *done < last; ++*done) {
        if (*done * size >= file_size)
            return SQLITE_DONE;
        code = io->xRead(file, page, size, *done * size);
        if (code == SQLITE_OK && clear_unused(page, (size_t)size, *done ? 0 : FILE_HEADER_SIZE))
            code = io->xWrite(file, page, size, *done * size);
        if (code != SQLITE_OK)
            return code;
    }
    return SQLITE_OK;
}

/* Without waiting for a reader, as the writer otherwise does. */
static bool truncate_log(Sqlite *sqlite) {
    sqlite3_busy_timeout(sqlite->db, 0);
    checkpoint_now(sqlite, SQLITE_CHECKPOINT_TRUNCATE);
    sqlite3_busy_timeout(sqlite->db, WRITER_PATIENCE_MS);
    checkpoint_reset(&sqlite->checkpoint);
    space_reserve_log(sqlite, 0);
    return !log_index_length(sqlite->file).frames;
}

static void take_file_step(Sqlite *sqlite) {
    Scrub *scrub = &sqlite->scrub;
    sqlite3_db_release_memory(sqlite->db);
    int code = clear_pages(sqlite->file, &scrub->pages_done);
    int synced = sqlite->file->pMethods->xSync(sqlite->file, SQLITE_SYNC_NORMAL);
    Fault fault;
    if (code == SQLITE_TOOBIG) {
        scrub->phase = SCRUB_ENDING;
        scrub->pages_done = NO_NUMBER;
    } else if ((code != SQLITE_OK && code != SQLITE_DONE) || synced != SQLITE_OK) {
        fault_set(&fault, FAULT_STORE_FAILED, "cannot clear erased data from the store: %s", strerror(errno));
        flush_doubt(&sqlite->flush, &fault);
        *scrub = (Scrub){SCRUB_UNKNOWN};
    } else if (code == SQLITE_DONE && !(scrub->is_held_by_reader = !truncate_log(sqlite))) {
        scrub->phase = SCRUB_ENDING;
    }
}

void scrub_between_transactions(Sqlite *sqlite) {
    Scrub *scrub = &sqlite->scrub;
    if (scrub->phase != SCRUB_PAGES || !scrub->wants_file_step || sqlite->flush.needs_repair ||
        !sqlite3_get_autocommit(sqlite->db))
        return;
    scrub->wants_file_step = false;
    checkpoint_now(sqlite, SQLITE_CHECKPOINT_PASSIVE);
    LogLength log = log_index_length(sqlite->file);
    scrub->is_held_by_reader = log.copied < log.frames;
    if (!scrub->is_held_by_reader && !sqlite->flush.needs_repair)
        take_file_step(sqlite);
}

/* This setting takes effect when a statement is prepared, so it cannot be a kept one. */
static void set_secure_delete(Sqlite *sqlite, bool on) {
    const char *sql = on ? "PRAGMA secure_delete = ON" : "PRAGMA secure_delete = OFF";
    sqlite_succeeded(sqlite, sqlite3_exec(sqlite->db, sql, NULL, NULL, NULL));
}

static bool has_filler(Store *store) {
    return sql_number(store, "SELECT count(*) FROM sqlite_schema WHERE name = 'scrub_filler'", NO_CELLS) > 0;
}

static void take_step(Store *store, Scrub *scrub) {
    if (scrub->phase == SCRUB_FILLING) {
        int64_t free_bytes = sql_number(
            store, "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size",
            NO_CELLS);
        if (free_bytes > 0)
            sql_write(store, "INSERT INTO scrub_filler (zeros) VALUES (zeroblob(min(?1, ?2)))",
                      CELLS(number_cell(free_bytes), number_cell(BYTES_PER_STEP)));
        else
            scrub->phase = SCRUB_FREEING;
    }
    if (scrub->phase == SCRUB_FREEING) {
        int64_t row = sql_number(store, "SELECT max(rowid) FROM scrub_filler", NO_CELLS);
        sql_write(store, "DELETE FROM scrub_filler WHERE rowid = ?1", CELLS(number_cell(row)));
        if (row == NO_NUMBER)
            scrub->phase = SCRUB_PAGES;
    }
    scrub->wants_file_step = true;
}

ScrubState sqlite_scrub(Store *store, bool start) {
    Sqlite *sqlite = (Sqlite *)store;
    Scrub *scrub = &sqlite->scrub;
    if (!sqlite->log)
        return SCRUB_NOT_POSSIBLE;
    if (start && !has_filler(store))
        sql_write(store, "CREATE TABLE scrub_filler (zeros BLOB)", NO_CELLS);
    if (start || scrub->phase == SCRUB_UNKNOWN) {
        *scrub = (Scrub){has_filler(store) ? SCRUB_FILLING : SCRUB_IDLE};
        set_secure_delete(sqlite, scrub->phase != SCRUB_IDLE);
    } else if (scrub->phase == SCRUB_ENDING) {
        sql_write(store, "DROP TABLE scrub_filler", NO_CELLS);
        set_secure_delete(sqlite, false);
        scrub->phase = SCRUB_IDLE;
    } else if (scrub->phase != SCRUB_IDLE) {
        take_step(store, scrub);
    }
    if (scrub->phase == SCRUB_IDLE)
        return scrub->pages_done == NO_NUMBER ? SCRUB_NOT_POSSIBLE : SCRUB_DONE;
    return scrub->is_held_by_reader ? SCRUB_WAITS_FOR_READER : SCRUB_UNDER_WAY;
}
