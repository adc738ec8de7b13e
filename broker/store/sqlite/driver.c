#include "broker/store/sql.h"
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_file.h"

#include <stdlib.h>
#include <sys/stat.h>

/* A checkpoint pauses for as long as it has different pages to copy. The frames bound the size of the log. */
enum {
    CHECKPOINT_PAGES = 160,
    CHECKPOINT_FRAMES = 4000,
};

bool sqlite_succeeded(Sqlite *sqlite, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    int kind = code & 0xff, cause = sqlite3_system_errno(sqlite->db);
    const char *message =
        code == sqlite3_errcode(sqlite->db) ? sqlite3_errmsg(sqlite->db) : sqlite3_errstr(code);
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB) {
        sqlite->checkpoint_at_close = false;
        store_fail(&sqlite->store, "the store is damaged (%s); restore it from a backup", message);
    } else if (cause && (kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN)) {
        store_fail(&sqlite->store, "%s: %s", message, strerror(cause));
    } else {
        store_fail(&sqlite->store, "%s", message);
    }
    return false;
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
        return bytes_cell((Text){sqlite3_value_blob(column), (size_t)sqlite3_value_bytes(column)});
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

static void write_now(Store *store, Statement statement, Cells params) {
    bind_params(store, statement, params);
    if (!store_fault(store))
        next_row(store, statement, NULL, 0);
    end_rows(store, statement);
}

static void catch_up(Store *store) {
    WriteQueue *queue = &((Sqlite *)store)->queue;
    for (size_t i = 0; i < queue->count; i++)
        write_now(store, queue->writes[i].statement, queue->writes[i].params);
    write_queue_clear(queue);
}

static void write_later(Store *store, Statement statement, Cells params) {
    Sqlite *sqlite = (Sqlite *)store;
    bool in_transaction = !sqlite3_get_autocommit(sqlite->db);
    if (in_transaction && write_queue_add(&sqlite->queue, statement, params))
        return;
    catch_up(store);
    write_now(store, statement, params);
}

static void query(Store *store, Statement statement, Cells params) {
    catch_up(store);
    bind_params(store, statement, params);
}

static void inspect(Store *store, const Inspection *inspection) {
    catch_up(store);
    if (!store_fault(store))
        sqlite_inspect(store, inspection);
}

static Millis begin(Store *store) {
    sql_write(store, "BEGIN IMMEDIATE", NO_CELLS);
    return clock_millis(CLOCK_REALTIME);
}

static void begin_reading(Store *store) {
    sql_write(store, "BEGIN", NO_CELLS);
}

static sqlite3_file *log_of(Sqlite *sqlite) {
    sqlite3_file *log = NULL;
    sqlite_succeeded(sqlite, sqlite3_file_control(sqlite->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log));
    return log;
}

/* `synchronous` cannot change inside a transaction, and only at its end is it known whether it must be
 * durable. */
static void sync_log(Sqlite *sqlite) {
    sqlite3_file *log = log_of(sqlite);
    if (log && log->pMethods)
        sqlite_succeeded(sqlite, log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
}

static void commit(Store *store, bool durable) {
    sql_write(store, "COMMIT", NO_CELLS);
    catch_up(store);
    if (durable && !store_fault(store))
        sync_log((Sqlite *)store);
}

static void rollback(Store *store) {
    write_queue_clear(&((Sqlite *)store)->queue);
    /* After some errors SQLite has rolled back by itself. */
    sqlite3 *db = ((Sqlite *)store)->db;
    if (!sqlite3_get_autocommit(db))
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
}

/* Passive, so no reader is waited for. If it fails the log keeps everything, and the next one tries again. */
static void checkpoint_if_due(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    if (sqlite->frames_to_copy < CHECKPOINT_PAGES)
        return;
    sqlite3_file *log = log_of(sqlite);
    if (log_file_pages(log) < CHECKPOINT_PAGES && sqlite->frames_to_copy < CHECKPOINT_FRAMES)
        return;
    sqlite->frames_to_copy = 0;
    log_file_forget_pages(log);
    sqlite3_wal_checkpoint_v2(sqlite->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
}

static int64_t file_size(const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 ? status.st_size : 0;
}

static StoreSize measure(Store *store) {
    const char *path = sqlite3_db_filename(((Sqlite *)store)->db, "main");
    return (StoreSize){file_size(path), *path ? file_size(sqlite3_filename_wal(path)) : 0};
}

static void close_store(Store *store) {
    Sqlite *sqlite = (Sqlite *)store;
    for (size_t i = 0; i < MAX_STATEMENTS; i++)
        sqlite3_finalize(sqlite->prepared[i]);
    if (sqlite->db)
        sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !sqlite->checkpoint_at_close, NULL);
    sqlite3_close(sqlite->db);
    free(sqlite);
}

const Driver SQLITE_DRIVER = {
    .kind = "sqlite",
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .begin_reading = begin_reading,
    .write = write_later,
    .query = query,
    .next_row = next_row,
    .end_rows = end_rows,
    .inspect = inspect,
    .checkpoint = checkpoint_if_due,
    .measure = measure,
    .close = close_store,
};
