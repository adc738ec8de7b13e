/*
 * SQLite appends each page to its log with two system calls, a header and the page. Here a transaction's
 * frames are gathered into one write, which is made before SQLite hears that its last page was written: so a
 * commit means just what it did. The disk is also set to work on the log as it grows, so that the sync which
 * opens a checkpoint finds little left to do.
 */
#include "broker/store/sqlite/log_file.h"

#include "proto/buffer.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

enum {
    FRAME_HEADER_BYTES = 24,
    /* The default VFS takes less than 128 KiB in one write. */
    MOST_GATHERED = 120 << 10,
    WRITE_BACK_STEP = 256 << 10,
};

typedef struct LogFile {
    sqlite3_file base;
    Buffer gathered;
    sqlite3_int64 gathered_at;
    bool commit_is_next;
    /* SQLite keeps its descriptor to itself. It holds no lock on the log, so a second one is safe. */
    int fd;
    sqlite3_int64 written_back;
    sqlite3_file real[];
} LogFile;

static void start_write_back(LogFile *log, sqlite3_int64 end) {
    end -= end % WRITE_BACK_STEP;
    if (end > log->written_back)
        sync_file_range(log->fd, log->written_back, end - log->written_back, SYNC_FILE_RANGE_WRITE);
    log->written_back = end;
}

static int flush(LogFile *log) {
    int size = (int)log->gathered.size;
    log->gathered.size = 0;
    log->commit_is_next = false;
    if (!size)
        return SQLITE_OK;
    int code = log->real->pMethods->xWrite(log->real, log->gathered.data, size, log->gathered_at);
    if (code == SQLITE_OK)
        start_write_back(log, log->gathered_at + size);
    return code;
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
    close(log->fd);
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
        log->fd = open(name, O_RDONLY | O_CLOEXEC);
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
