/* Opening a SQLite store. Nothing is written until the file is known to be ours, and not from a newer
 * version. */
#include "broker/store/sql.h"
#include "broker/store/sqlite/connection.h"
#include "broker/store/sqlite/log_file.h"
#include "proto/base/embedded.h"
#include "proto/base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <sodium.h>
#include <sys/stat.h>

extern const EmbeddedFile SQLITE_MIGRATIONS[];

enum {
    APPLICATION_ID = 0x63776472, /* "cwdr" */
};

/* A larger page cache is slower: new pages cycle through all of it, and so fall out of the CPU's cache. */
static const char WRITER_SETTINGS[] =
    "PRAGMA journal_mode = WAL;"
    "PRAGMA synchronous = FULL;"
    "PRAGMA wal_autocheckpoint = 0;"
    "PRAGMA secure_delete = OFF;"
    "PRAGMA temp_store = MEMORY;"
    "PRAGMA cache_size = -1024;"
    "PRAGMA journal_size_limit = 33554432;"
    "SELECT count(*) FROM sqlite_schema"; /* the log is made by the first read */

static const char SCRATCH_SETTINGS[] = "PRAGMA synchronous = OFF;"
                                       "PRAGMA secure_delete = OFF;"
                                       "PRAGMA cache_size = -8192;";

static bool run_script(Sqlite *sqlite, const char *script) {
    return !store_fault(&sqlite->store) &&
           sqlite_succeeded(sqlite, sqlite3_exec(sqlite->db, script, NULL, NULL, NULL));
}

static int64_t newest_format(void) {
    int64_t count = 0;
    while (SQLITE_MIGRATIONS[count].name)
        count++;
    return count;
}

static int64_t read_format(Store *store) {
    int64_t format = sql_number(store, "PRAGMA user_version", NO_CELLS);
    bool is_empty = format == 0 && sql_number(store, "SELECT count(*) FROM sqlite_schema", NO_CELLS) == 0;
    if (format > newest_format())
        store_fail_as_newer(store, format, newest_format());
    if (!is_empty && (format < 1 || sql_number(store, "PRAGMA application_id", NO_CELLS) != APPLICATION_ID))
        store_fail(store, "this is not a callwarden store");
    return format;
}

/* For migrations: the SHA-256 of the arguments' bytes, one after the other. PostgreSQL has its own. */
static void sha256_hex(sqlite3_context *context, int count, sqlite3_value **arguments) {
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    for (int i = 0; i < count; i++) {
        const uint8_t *bytes = sqlite3_value_blob(arguments[i]);
        crypto_hash_sha256_update(&state, bytes, (size_t)sqlite3_value_bytes(arguments[i]));
    }
    uint8_t hash[crypto_hash_sha256_BYTES];
    char hex[2 * sizeof hash + 1];
    crypto_hash_sha256_final(&state, hash);
    sqlite3_result_text(context, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash), -1, SQLITE_TRANSIENT);
}

static void migrate(Sqlite *sqlite, int64_t format) {
    sqlite3_create_function(sqlite->db, "sha256_hex", -1, SQLITE_UTF8, NULL, sha256_hex, NULL, NULL);
    for (; !store_fault(&sqlite->store) && format < newest_format(); format++) {
        CLEANUP(buffer_deinit) Buffer script = {0};
        buffer_format(&script,
                      "BEGIN IMMEDIATE; %s; PRAGMA application_id = %d; PRAGMA user_version = %" PRId64
                      "; COMMIT",
                      SQLITE_MIGRATIONS[format].content.data, APPLICATION_ID, format + 1);
        run_script(sqlite, buffer_string(&script));
    }
}

/* The database is watched by the path as it was given, since a link in that may come to lead elsewhere. */
static void start_writer(Sqlite *sqlite, const char *path) {
    if (!files_init(&sqlite->files, path, sqlite3_filename_wal(sqlite3_db_filename(sqlite->db, "main"))) ||
        (sqlite->bell = system_bell_open()) < 0) {
        store_fail(&sqlite->store, "cannot prepare to write: %s", strerror(errno));
        return;
    }
    sqlite->file = sqlite_file(sqlite->db, SQLITE_FCNTL_FILE_POINTER);
    sqlite->log = sqlite_file(sqlite->db, SQLITE_FCNTL_JOURNAL_POINTER);
    checkpoint_init(sqlite);
    flush_init(sqlite);
    /* On a full disk, the only room in the log may be at its start. */
    if (!store_fault(&sqlite->store))
        checkpoint_now(sqlite, SQLITE_CHECKPOINT_PASSIVE);
}

static void prepare_to_write(Sqlite *sqlite, const char *path) {
    sqlite3_busy_timeout(sqlite->db, WRITER_PATIENCE_MS);
    /* A reader who may not write to the directory needs the log's files to be there after a clean stop. */
    sqlite3_file_control(sqlite->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    int64_t format = read_format(&sqlite->store);
    if (run_script(sqlite, WRITER_SETTINGS))
        start_writer(sqlite, path);
    migrate(sqlite, format);
    space_init(sqlite);
    sqlite->checkpoint_at_close = !store_fault(&sqlite->store);
}

static void prepare_to_read(Sqlite *sqlite) {
    sqlite3_busy_timeout(sqlite->db, READER_PATIENCE_MS);
    if (read_format(&sqlite->store) < newest_format())
        store_fail_as_older(&sqlite->store);
}

/* The store may have failed. */
static Sqlite *connect_to(const char *path, int flags) {
    /* Its statistics cost SQLite a lock at each allocation. The call has no effect after the first open. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    Sqlite *sqlite = memory_new(sizeof *sqlite);
    sqlite->store.driver = &SQLITE_DRIVER;
    sqlite->flush.doubted = NO_NUMBER;
    sqlite->space.file = -1;
    flags |= SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
    sqlite_succeeded(sqlite, sqlite3_open_v2(path, &sqlite->db, flags, log_file_vfs()));
    return sqlite;
}

static Store *unless_failed(Sqlite *sqlite, const char *name, Fault *fault) {
    if (!store_fault(&sqlite->store))
        return &sqlite->store;
    fault_set(fault, FAULT_STORE_FAILED, "%s: %s", name, sqlite->store.fault.message);
    store_close(&sqlite->store);
    return NULL;
}

Store *store_open_sqlite(const char *path, StoreAccess access, Fault *fault) {
    bool reads = access == STORE_READ;
    struct stat status;
    /* The lock is on the directory, so two brokers with links to one file would both write it. */
    if (!reads && lstat(path, &status) == 0 && S_ISLNK(status.st_mode)) {
        fault_set(fault, FAULT_STORE_FAILED, "%s is a link; link its directory instead", path);
        return NULL;
    }
    Sqlite *sqlite =
        connect_to(path, reads ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    if (!store_fault(&sqlite->store) && reads)
        prepare_to_read(sqlite);
    else if (!store_fault(&sqlite->store))
        prepare_to_write(sqlite, path);
    return unless_failed(sqlite, path, fault);
}

Store *store_open_scratch(Fault *fault) {
    Sqlite *sqlite = connect_to("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    if (run_script(sqlite, SCRATCH_SETTINGS))
        migrate(sqlite, 0);
    return unless_failed(sqlite, "a temporary store", fault);
}
