/*
 * SQLite appends each page to its log with two system calls, a header and the page. Here a transaction's
 * frames are gathered into one write, which is made before SQLite hears that its last page was written: so a
 * commit means just what it did.
 */
#include "broker/store/sqlite/log_file.h"

#include "broker/store/sqlite/write_back.h"
#include "proto/base/buffer.h"

enum {
    FRAME_HEADER_BYTES = 24,
    /* The default VFS takes less than 128 KiB in one write. */
    MOST_GATHERED = 120 << 10,
    PAGE_SLOTS = 1024,
};

typedef struct LogFile {
    sqlite3_file base;
    Buffer gathered;
    sqlite3_int64 gathered_at;
    bool commit_is_next;
    WriteBack write_back;
    bool has_page[PAGE_SLOTS]; /* by its number's remainder, which is near enough */
    int pages;
    sqlite3_file real[];
} LogFile;

static int flush(LogFile *log) {
    int size = (int)log->gathered.size;
    log->gathered.size = 0;
    log->commit_is_next = false;
    if (!size)
        return SQLITE_OK;
    int code = log->real->pMethods->xWrite(log->real, log->gathered.data, size, log->gathered_at);
    if (code == SQLITE_OK)
        write_back_note_write(&log->write_back, size);
    return code;
}

/* The first word of a frame's header is the number of its page. */
static void count_page(LogFile *log, const uint8_t *header) {
    bool *has_page = &log->has_page[(header[2] << 8 | header[3]) % PAGE_SLOTS];
    log->pages += !*has_page;
    *has_page = true;
}

/* The second word of a frame's header is zero unless the frame ends a transaction. */
static bool is_commit_header(const char *data, int size) {
    return size == FRAME_HEADER_BYTES && memcmp(data + 4, "\0\0\0\0", 4) != 0;
}

static int log_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    LogFile *log = (LogFile *)file;
    bool ends_commit = log->commit_is_next;
    bool follows = log->gathered.size && offset == log->gathered_at + (sqlite3_int64)log->gathered.size;
    if (!follows || log->gathered.size + (size_t)size > MOST_GATHERED) {
        int code = flush(log);
        if (code != SQLITE_OK)
            return code;
        log->gathered_at = offset;
    }
    if (size == FRAME_HEADER_BYTES)
        count_page(log, data);
    buffer_add(&log->gathered, data, (size_t)size);
    /* A commit's header that follows nothing may be one written again, with no page to come after it. */
    bool must_write = ends_commit || (is_commit_header(data, size) && !follows);
    int code = must_write ? flush(log) : SQLITE_OK;
    log->commit_is_next = is_commit_header(data, size);
    return code;
}

/* Everything else first lets the file catch up. */
#define AFTER_FLUSH(file, method, ...)                                                                       \
    LogFile *log = (LogFile *)(file);                                                                        \
    int code = flush(log);                                                                                   \
    return code == SQLITE_OK ? log->real->pMethods->method(log->real, __VA_ARGS__) : code

static int log_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset) {
    AFTER_FLUSH(file, xRead, data, size, offset);
}

static int log_truncate(sqlite3_file *file, sqlite3_int64 size) {
    AFTER_FLUSH(file, xTruncate, size);
}

static int log_sync(sqlite3_file *file, int flags) {
    write_back_note_sync(&((LogFile *)file)->write_back);
    AFTER_FLUSH(file, xSync, flags);
}

static int log_size(sqlite3_file *file, sqlite3_int64 *size) {
    AFTER_FLUSH(file, xFileSize, size);
}

static int log_control(sqlite3_file *file, int operation, void *argument) {
    AFTER_FLUSH(file, xFileControl, operation, argument);
}

static int log_sector_size(sqlite3_file *file) {
    LogFile *log = (LogFile *)file;
    return log->real->pMethods->xSectorSize(log->real);
}

static int log_traits(sqlite3_file *file) {
    LogFile *log = (LogFile *)file;
    return log->real->pMethods->xDeviceCharacteristics(log->real);
}

/* Whatever is still gathered belongs to a transaction that never committed. */
static int log_close(sqlite3_file *file) {
    LogFile *log = (LogFile *)file;
    buffer_deinit(&log->gathered);
    write_back_deinit(&log->write_back);
    return log->real->pMethods->xClose(log->real);
}

/* SQLite locks the database, and never the log. */
static const sqlite3_io_methods LOG_METHODS = {
    .iVersion = 1,
    .xClose = log_close,
    .xRead = log_read,
    .xWrite = log_write,
    .xTruncate = log_truncate,
    .xSync = log_sync,
    .xFileSize = log_size,
    .xFileControl = log_control,
    .xSectorSize = log_sector_size,
    .xDeviceCharacteristics = log_traits,
};

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *opened_as) {
    (void)vfs;
    sqlite3_vfs *real = sqlite3_vfs_find(NULL);
    if (!(flags & SQLITE_OPEN_WAL))
        return real->xOpen(real, name, file, flags, opened_as);
    LogFile *log = memset(file, 0, sizeof *log);
    int code = real->xOpen(real, name, log->real, flags, opened_as);
    if (code == SQLITE_OK) {
        log->base.pMethods = &LOG_METHODS;
        write_back_init(&log->write_back, name);
    }
    return code;
}

const char *log_file_vfs(void) {
    static sqlite3_vfs vfs;
    if (!vfs.zName) {
        vfs = *sqlite3_vfs_find(NULL);
        vfs.zName = "callwarden";
        vfs.szOsFile += sizeof(LogFile);
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, false);
    }
    return vfs.zName;
}

int log_file_pages(const sqlite3_file *file) {
    return ((const LogFile *)file)->pages;
}

void log_file_forget_pages(sqlite3_file *file) {
    LogFile *log = (LogFile *)file;
    memset(log->has_page, 0, sizeof log->has_page);
    log->pages = 0;
}
