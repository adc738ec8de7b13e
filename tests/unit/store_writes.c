/* What a transaction writes, it reads back. */
#include "broker/store/inspect.h"
#include "broker/store/sql.h"
#include "tests/support/suite.h"

SUITE(store_writes);

static const char INSERT[] = "INSERT INTO notes VALUES (?1, ?2)";

static Store *store_of_notes(void) {
    Fault fault;
    Store *store = store_open_scratch(&fault);
    sql_write(store, "CREATE TABLE notes (id INTEGER UNIQUE, note)", NO_CELLS);
    store_begin(store);
    return store;
}

static int64_t count_notes(Store *store) {
    return sql_number(store, "SELECT count(*) FROM notes", NO_CELLS);
}

static Text note_of(int64_t id, char *room) {
    static const size_t SIZES[] = {0, 1, 7, 300, 30000, 65536 - 48, 65536 - 47, 200000};
    size_t size = id < 200 ? (size_t)id % 3 : SIZES[id % COUNT_OF(SIZES)];
    return (Text){memset(room, 'a' + (int)(id % 26), size), size};
}

Test(store_writes, any_number_and_size_are_read_back_whole_and_in_order) {
    CLEANUP(store_release) Store *store = store_of_notes();
    CLEANUP(memory_release) char *room = memory_new(200000);
    for (int64_t id = 0; id < 400; id++) {
        Text note = note_of(id, room);
        sql_write(store, INSERT, CELLS(number_cell(id), id % 3 ? bytes_cell(note) : text_cell(note)));
    }

    CLEANUP(rows_deinit) Rows rows = sql_query(store, "SELECT id, note FROM notes ORDER BY rowid", NO_CELLS);
    for (int64_t id = 0; id < 400; id++) {
        cr_assert(rows_next(&rows, 2));
        cr_assert_eq(cell_number(&rows.cells[0]), id);
        Text note = note_of(id, room);
        cr_assert(text_equal(text_or(cell_text(&rows.cells[1]), TEXT("")), note), "note %ld", id);
    }
}

Test(store_writes, empty_is_not_null_and_bytes_are_not_text) {
    CLEANUP(store_release) Store *store = store_of_notes();
    const Value notes[] = {text_cell(NO_TEXT), text_cell(TEXT("")), bytes_cell(TEXT(""))};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        sql_write(store, INSERT, CELLS(number_cell((int64_t)i), notes[i]));
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, "SELECT group_concat(quote(note)) FROM notes", NO_CELLS);
    cr_assert(rows_next(&rows, 1) && text_is(cell_text(&rows.cells[0]), "NULL,'',X''"));
}

static bool count_row(void *count, Cells row) {
    (void)row;
    return ++*(int *)count;
}

Test(store_writes, an_inspection_sees_them) {
    CLEANUP(store_release) Store *store = store_of_notes();
    sql_write(store, INSERT, CELLS(number_cell(1), text_cell(TEXT("seen"))));
    int count = 0;
    store_inspect(store,
                  &(Inspection){.query = "SELECT * FROM notes", .context = &count, .on_row = count_row});
    cr_assert_eq(count, 1);
}

Test(store_writes, a_rollback_drops_them) {
    CLEANUP(store_release) Store *store = store_of_notes();
    sql_write(store, INSERT, CELLS(number_cell(1), text_cell(TEXT("dropped"))));
    store_rollback(store);
    cr_assert_eq(count_notes(store), 0);
}

/* After such a failure SQLite has left the transaction, and a later write would commit by itself. */
Test(store_writes, none_follows_one_that_failed) {
    CLEANUP(store_release) Store *store = store_of_notes();
    for (int twice = 0; twice < 2; twice++)
        sql_write(store, "INSERT OR ROLLBACK INTO notes VALUES (1, NULL)", NO_CELLS);
    sql_write(store, INSERT, CELLS(number_cell(2), text_cell(TEXT("later"))));
    Fault fault;
    cr_assert_not(store_commit(store, false, &fault));
    cr_assert_eq(count_notes(store), 0);
}
