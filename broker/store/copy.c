#include "broker/store/copy.h"

#include "broker/store/inspect.h"
#include "broker/store/sql.h"
#include "proto/wire/pack.h"

#include <sodium.h>

enum {
    ROWS_BETWEEN_REPORTS = 10000
};

typedef struct Table {
    const char *name;
    const char *count;
    const char *select;
    const char *clear;
} Table;

/* No column may be left behind, so the source tells their names. */
#define TABLE(name)                                                                                          \
    { name, "SELECT count(*) FROM " name, "SELECT * FROM " name, "DELETE FROM " name }

static const Table TABLES[] = {
    TABLE("totals"),
    TABLE("policies"),
    TABLE("loads"),
    TABLE("requests"),
    TABLE("events"),
    TABLE("counts"),
    TABLE("labels"),
    TABLE("limits"),
    TABLE("charges"),
    TABLE("reservations"),
    TABLE("pauses"),
    TABLE("clocks"),
    TABLE("approval_rows"),
    TABLE("approval_args"),
    TABLE("grant_rows"),
    TABLE("agent_rows"),
    TABLE("raises"),
    TABLE("vote_rows"),
    TABLE("idle_requests"),
    TABLE("attempt_blocks"),
    TABLE("digest_key"),
    TABLE("observations"),
    TABLE("observed_sessions"),
    TABLE("idle_observations"),
};

/* One reading of a table. Rows may come in any order, so their digests are added up. */
typedef struct Pass {
    const Table *table;
    Store *target; /* NULL if it only reads */
    CopyProgress *progress;
    int64_t total;
    int64_t done;
    uint8_t sum[crypto_generichash_BYTES];
    const char *insert;
    Buffer room;
} Pass;

void store_export(Store *store, const char *path) {
    sql_write(store, "VACUUM INTO ?1", CELLS(text_cell(text_of(path))));
}

bool store_is_unused(Store *store) {
    return sql_number(store, "SELECT count(*) FROM loads", NO_CELLS) == 0;
}

static void report(const Pass *pass) {
    if (pass->progress)
        pass->progress(pass->target ? "Copying" : "Comparing", pass->table->name, pass->done, pass->total);
}

/* A statement is known by its address, so this one must outlive the store. */
static void make_insert(void *context, TextList columns) {
    static Buffer inserts[COUNT_OF(TABLES)];
    Pass *pass = context;
    Buffer *sql = &inserts[pass->table - TABLES];
    if (!sql->size) {
        buffer_format(sql, "INSERT INTO %s", pass->table->name);
        for (size_t i = 0; i < columns.count; i++)
            buffer_format(sql, "%s%.*s", i ? ", " : " (", TEXT_ARGS(columns.items[i]));
        for (size_t i = 0; i < columns.count; i++)
            buffer_format(sql, "%s?%zu", i ? ", " : ") VALUES (", i + 1);
        buffer_add_char(sql, ')');
    }
    pass->insert = buffer_string(sql);
}

static void add_to_sum(Pass *pass, Cells row) {
    pass->room.size = 0;
    for (size_t i = 0; i < row.count; i++) {
        if (value_is_number(&row.items[i]))
            pack_integer(&pass->room, row.items[i].via.i64);
        else
            pack_text(&pass->room, cell_text(&row.items[i]));
    }
    uint8_t digest[sizeof pass->sum];
    crypto_generichash(digest, sizeof digest, (const uint8_t *)pass->room.data, pass->room.size, NULL, 0);
    sodium_add(pass->sum, digest, sizeof digest);
}

static bool take_row(void *context, Cells row) {
    Pass *pass = context;
    if (pass->done % ROWS_BETWEEN_REPORTS == 0)
        report(pass);
    pass->done++;
    add_to_sum(pass, row);
    if (pass->target)
        sql_write(pass->target, pass->insert, row);
    return !pass->target || !store_fault(pass->target);
}

static void run_pass(Pass *pass, Store *store) {
    store_inspect(store, &(Inspection){.query = pass->table->select,
                                       .context = pass,
                                       .on_columns = make_insert,
                                       .on_row = take_row});
    buffer_deinit(&pass->room);
    if (pass->done == pass->total)
        report(pass);
}

static void copy_table(Store *source, Store *target, const Table *table, CopyProgress *progress) {
    int64_t total = sql_number(source, table->count, NO_CELLS);
    Pass given = {table, target, progress, total}, kept = {table, NULL, progress, total};
    sql_write(target, table->clear, NO_CELLS);
    run_pass(&given, source);
    run_pass(&kept, target);
    if (!store_fault(source) && (kept.done != total || memcmp(given.sum, kept.sum, sizeof kept.sum) != 0))
        store_fail(target, "the copy of the table %s differs from the original", table->name);
}

void store_copy(Store *source, Store *target, CopyProgress *progress) {
    for (size_t i = 0; i < COUNT_OF(TABLES) && !store_fault(source) && !store_fault(target); i++)
        copy_table(source, target, &TABLES[i], progress);
}
