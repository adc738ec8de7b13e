/*
 * SQLite appends each page to its log with two system calls, a header and the page. Here they are gathered
 * into one write. With `synchronous = FULL`, SQLite syncs the log before a commit becomes visible, and that
 * is when the write is made. The sync itself is put off, to be shared with other commits: see flush.h.
 */
#include "broker/store/sqlite/log_file.h"

#include "proto/base/buffer.h"

enum {
    /* The default VFS takes less than 128 KiB in one write. */
    MOST_GATHERED = 120 << 10,
    ZEROS_AHEAD = 120 << 10,
};

typedef struct LogFile {
    sqlite3_file base;
    Buffer gathered;
    sqlite3_int64 gathered_at;
    sqlite3_int64 written_to; /* by this connection, frames or zeros */
    bool puts_off_syncs;
    bool has_new_header;
    sqlite3_file real[];
} LogFile;

/*
 * Syncing a block for the first time takes twice as long, so a growing log gets many blocks at once. Not
 * before a new header is synced, though: until then the old frames count.
 */
static void write_zeros_ahead(LogFile *log, sqlite3_int64 end) {
    static char zeros[ZEROS_AHEAD];
    log->written_to = end + ZEROS_AHEAD;
    log->real->pMethods->xWrite(log->real, zeros, ZEROS_AHEAD, end);
}

static int write_gathered(LogFile *log) {
    int size = (int)log->gathered.size;
    if (!size)
        return SQLITE_OK;
    log->gathered.size = 0;
    int code = log->real->pMethods->xWrite(log->real, log->gathered.data, size, log->gathered_at);
    if (code == SQLITE_OK && !log->has_new_header && log->gathered_at + size > log->written_to)
        write_zeros_ahead(log, log->gathered_at + size);
    return code;
}

static int log_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    LogFile *log = (LogFile *)file;
    bool follows = log->gathered.size && offset == log->gathered_at + (sqlite3_int64)log->gathered.size;
    if (!follows || log->gathered.size + (size_t)size > MOST_GATHERED) {
        int code = write_gathered(log);
        if (code != SQLITE_OK)
            return code;
        log->gathered_at = offset;
    }
    log->has_new_header |= offset == 0;
    buffer_add(&log->gathered, data, (size_t)size);
    return SQLITE_OK;
}

/* A new header is always synced. Else a power cut could leave the old one, with only some of its frames. */
static int log_sync(sqlite3_file *file, int flags) {
    LogFile *log = (LogFile *)file;
    int code = write_gathered(log);
    if (code != SQLITE_OK || (log->puts_off_syncs && !log->has_new_header))
        return code;
    log->has_new_header = false;
    return log->real->pMethods->xSync(log->real, flags);
}

/* Every other method first writes out the bytes that have been gathered. */
#define AFTER_WRITING(file, method, ...)                                                                     \
    LogFile *log = (LogFile *)(file);                                                                        \
    int code = write_gathered(log);                                                                          \
    return code == SQLITE_OK ? log->real->pMethods->method(log->real, __VA_ARGS__) : code

static int log_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset) {
    AFTER_WRITING(file, xRead, data, size, offset);
}

static int log_truncate(sqlite3_file *file, sqlite3_int64 size) {
    if (size < ((LogFile *)file)->written_to)
        ((LogFile *)file)->written_to = size;
    AFTER_WRITING(file, xTruncate, size);
}

static int log_size(sqlite3_file *file, sqlite3_int64 *size) {
    AFTER_WRITING(file, xFileSize, size);
}

static int log_control(sqlite3_file *file, int operation, void *argument) {
    AFTER_WRITING(file, xFileControl, operation, argument);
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

static int keep_length(sqlite3_file *file, sqlite3_int64 size) {
    (void)file, (void)size;
    return SQLITE_OK;
}

/* A checkpoint would cut off the space that space.c has set aside. */
static void never_shrink(sqlite3_file *database) {
    static sqlite3_io_methods methods;
    if (!methods.xClose) {
        methods = *database->pMethods;
        methods.xTruncate = keep_length;
    }
    database->pMethods = &methods;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *opened_as) {
    (void)vfs;
    sqlite3_vfs *real = sqlite3_vfs_find(NULL);
    if (!(flags & SQLITE_OPEN_WAL)) {
        int code = real->xOpen(real, name, file, flags, opened_as);
        if (code == SQLITE_OK && name && flags & SQLITE_OPEN_MAIN_DB && flags & SQLITE_OPEN_READWRITE)
            never_shrink(file);
        return code;
    }
    LogFile *log = memset(file, 0, sizeof *log);
    int code = real->xOpen(real, name, log->real, flags, opened_as);
    if (code == SQLITE_OK)
        log->base.pMethods = &LOG_METHODS;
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

void log_file_put_off_syncs(sqlite3_file *file, bool put_off) {
    ((LogFile *)file)->puts_off_syncs = put_off;
}

void log_file_discard(sqlite3_file *file) {
    ((LogFile *)file)->gathered.size = 0;
}
