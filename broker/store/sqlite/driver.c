#include "broker/store/sql.h"
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_file.h"
#include "proto/base/system.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool sqlite_succeeded(Sqlite *sqlite, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    int kind = code & 0xff, cause = sqlite3_system_errno(sqlite->db);
    const char *message =
        code == sqlite3_extended_errcode(sqlite->db) ? sqlite3_errmsg(sqlite->db) : sqlite3_errstr(code);
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB) {
        sqlite->checkpoint_at_close = false;
        store_fail(&sqlite->store, "the store is damaged (%s); restore it from a backup", message);
    } else if (cause && (kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN)) {
        store_fail(&sqlite->store, "%s: %s", message, strerror(cause));
    } else {
        store_fail(&sqlite->store, "%s", message);
    }
    sqlite->is_log_full |= sqlite->log && (kind == SQLITE_FULL || code == SQLITE_IOERR_WRITE);
    if (code == SQLITE_IOERR_FSYNC)
        flush_doubt(&sqlite->flush, &sqlite->store.fault);
    return false;
}

sqlite3_file *sqlite_file(sqlite3 *db, int which) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", which, &file);
    return file;
}

static int bind_cell(sqlite3_stmt *prepared, int at, const Value *cell) {
    switch (cell->type) {
    case MSGPACK_OBJECT_NIL:
        return sqlite3_bind_null(prepared, at);
    case MSGPACK_OBJECT_STR:
        return sqlite3_bind_text(prepared, at, cell->via.str.ptr, (int)cell->via.str.size, SQLITE_STATIC);
    case MSGPACK_OBJECT_BIN:
        return sqlite3_bind_blob(prepared, at, cell->via.bin.ptr, (int)cell->via.bin.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_int64(prepared, at, cell->via.i64);
    }
}

static void bind_params(Store *store, Statement statement, Cells params) {
    Sqlite *sqlite = (Sqlite *)store;
    sqlite3_stmt **prepared = &sqlite->prepared[statement.slot];
    int code = *prepared ? SQLITE_OK
                         : sqlite3_prepare_v3(sqlite->db, statement.sql, -1, SQLITE_PREPARE_PERSISTENT,
                                              prepared, NULL);
    /* Half of an event's columns are NULL from one row to the next, and a binding lasts until it is replaced.
     */
    uint64_t *bound = &sqlite->bound[statement.slot];
    for (size_t i = 0; i < params.count && code == SQLITE_OK; i++) {
        uint64_t bit = UINT64_C(1) << i;
        bool is_null = params.items[i].type == MSGPACK_OBJECT_NIL;
        if (!is_null || *bound & bit)
            code = bind_cell(*prepared, (int)i + 1, &params.items[i]);
        *bound = is_null ? *bound & ~bit : *bound | bit;
    }
    sqlite_succeeded(sqlite, code);
}

Value sqlite_cell(sqlite3_value *column) {
    switch (sqlite3_value_type(column)) {
    case SQLITE_NULL:
        return text_cell(NO_TEXT);
    case SQLITE_TEXT:
        return text_cell(
            (Text){(const char *)sqlite3_value_text(column), (size_t)sqlite3_value_bytes(column)});
    case SQLITE_BLOB:
        /* SQLite gives an empty blob no address. */
        return bytes_cell(
            text_or((Text){sqlite3_value_blob(column), (size_t)sqlite3_value_bytes(column)}, TEXT("")));
    default:
        return value_of_integer(sqlite3_value_int64(column));
    }
}

static bool next_row(Store *store, Statement statement, Value *cells, size_t count) {
    Sqlite *sqlite = (Sqlite *)store;
    sqlite3_stmt *prepared = sqlite->prepared[statement.slot];
    int code = sqlite3_step(prepared);
    if (!sqlite_succeeded(sqlite, code) || code == SQLITE_DONE)
        return false;
    for (size_t i = 0; i < count; i++)
        cells[i] = sqlite_cell(sqlite3_column_value(prepared, (int)i));
    return true;
}

static void end_rows(Store *store, Statement statement) {
    sqlite3_reset(((Sqlite *)store)->prepared[statement.slot]);
}

static void write_row(Store *store, Statement statement, Cells params) {
    for (size_t i = 0; i < params.count; i++)
        ((Sqlite *)store)->space.bytes_bound += (int64_t)cell_text(&params.items[i]).size;
    bind_params(store, statement, params);
    if (!store_fault(store))
        next_row(store, statement, NULL, 0);
    end_rows(store, statement);
}

static Millis begin(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    space_check_mark(sqlite);
    if (store_fault(store))
        return clock_millis(CLOCK_REALTIME);
    if (sqlite->flush.needs_repair)
        flush_repair(sqlite);
    else if (sqlite->is_log_full)
        checkpoint_full_log(sqlite);
    sqlite->is_log_full = store->may_use_reserve = false;
    sql_write(store, "BEGIN IMMEDIATE", NO_CELLS);
    return clock_millis(CLOCK_REALTIME);
}

static void begin_reading(Store *store) {
    sql_write(store, "BEGIN", NO_CELLS);
}

/* A durable commit has its files checked by its flush. */
static void check_before_commit(Sqlite *sqlite, bool durable) {
    Fault fault;
    space_check_commit(sqlite);
    if (!durable && !files_are_in_place(&sqlite->files, &fault))
        flush_doubt(&sqlite->flush, &fault);
    if (sqlite->flush.needs_repair)
        store_fail(&sqlite->store, "%s", sqlite->flush.cause.message);
}

static void commit(Store *store, bool durable) {
    Sqlite *sqlite = (Sqlite *)store;
    if (sqlite->log) {
        check_before_commit(sqlite, durable);
        log_file_put_off_syncs(sqlite->log, true);
    }
    sql_write(store, "COMMIT", NO_CELLS);
    if (!sqlite->log)
        return;
    log_file_put_off_syncs(sqlite->log, false);
    int64_t frames = log_index_length(sqlite->file).frames;
    if (frames < sqlite->log_seen.frames)
        sqlite->log_seen.attempted = 0;
    sqlite->log_seen.frames = frames;
    if (durable && !store_fault(store)) {
        sqlite->flush.committed++;
        sqlite->is_failing = false;
    }
}

static void rollback(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    /* After some errors SQLite has rolled back by itself. */
    if (!sqlite3_get_autocommit(sqlite->db))
        sqlite3_exec(sqlite->db, "ROLLBACK", NULL, NULL, NULL);
    if (sqlite->log)
        log_file_discard(sqlite->log);
    if (store_fault(store))
        sqlite->scrub.phase = SCRUB_UNKNOWN;
    sqlite->is_failing |= store_fault(store) != NULL;
}

static bool probe(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    if (!sqlite->log)
        return false;
    if (sqlite->checkpoint.fault.code)
        store_fail(store, "%s", sqlite->checkpoint.fault.message);
    space_check_room(sqlite);
    /* SQLite would write nothing for a row that stays the same. */
    if (sqlite->is_failing) {
        sql_write(store, "UPDATE totals SET pruned_through = pruned_through + 1", NO_CELLS);
        sql_write(store, "UPDATE totals SET pruned_through = pruned_through - 1", NO_CELLS);
    }
    return sqlite->is_failing;
}

static int news_fd(Store *store) {
    return ((Sqlite *)store)->bell;
}

static void take_news(Store *store) {
    system_bell_silence(((Sqlite *)store)->bell);
}

static int64_t file_size(const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 ? status.st_size : 0;
}

static StoreSize measure(Store *store) {
    const char *path = sqlite3_db_filename(((Sqlite *)store)->db, "main");
    return (StoreSize){file_size(path), *path ? file_size(sqlite3_filename_wal(path)) : 0};
}

static void close_writer(Sqlite *sqlite) {
    checkpoint_collect(sqlite, true);
    space_check_mark(sqlite);
    checkpoint_deinit(&sqlite->checkpoint);
    flush_deinit(&sqlite->flush);
    Fault fault;
    if (sqlite->checkpoint_at_close && !files_are_in_place(&sqlite->files, &fault))
        checkpoint_moved_store(sqlite);
    sqlite->checkpoint_at_close &= !sqlite->flush.needs_repair;
    close(sqlite->bell);
}

static void close_store(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    int64_t log_size = file_size(sqlite->files.log.path);
    if (sqlite->log)
        close_writer(sqlite);
    for (size_t i = 0; i < MAX_STATEMENTS; i++)
        sqlite3_finalize(sqlite->prepared[i]);
    if (sqlite->db)
        sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !sqlite->checkpoint_at_close, NULL);
    sqlite3_close(sqlite->db);
    space_deinit(sqlite, log_size);
    files_deinit(&sqlite->files);
    free(sqlite);
}

const Driver SQLITE_DRIVER = {
    .kind = "sqlite",
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .begin_reading = begin_reading,
    .write = write_row,
    .query = bind_params,
    .next_row = next_row,
    .end_rows = end_rows,
    .inspect = sqlite_inspect,
    .news_fd = news_fd,
    .take_news = take_news,
    .last_durable_commit = sqlite_last_durable_commit,
    .flush = sqlite_flush,
    .flush_state = sqlite_flush_state,
    .checkpoint = sqlite_checkpoint,
    .scrub = sqlite_scrub,
    .probe = probe,
    .measure = measure,
    .close = close_store,
};
