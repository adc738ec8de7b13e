/* How the files of this directory run a statement. It is prepared once, and known by its address. */
#pragma once

#include "broker/store/driver.h"

#define CELLS(...)                                                                                           \
    ((Cells){(const Value[]){__VA_ARGS__}, sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value)})
#define NO_CELLS ((Cells){NULL, 0})

void sql_write(Store *store, const char *sql, Cells params);
/* Only for a shared store: sends a row with the commit, to apply_batch(). Columns read "list (a, b, ...)". */
void sql_stage(Store *store, const char *columns, Cells row);
/* Takes "INSERT INTO table (a, b, ...) VALUES (?1, ?2, ...)...". On a shared store it stages the row. */
void sql_insert(Store *store, const char *sql, Cells row);
Rows sql_query(Store *store, const char *sql, Cells params);
/* Fills that many of rows->cells. */
bool rows_next(Rows *rows, size_t columns);
/* The first cell of the first row, or NO_NUMBER. */
int64_t sql_number(Store *store, const char *sql, Cells params);

/* Absent texts and NO_NUMBER are NULL. */
static inline Value text_cell(Text text) {
    return value_of_text(text);
}

static inline Value number_cell(int64_t number) {
    return number == NO_NUMBER ? value_of_text(NO_TEXT) : value_of_integer(number);
}

static inline Value bytes_cell(Text bytes) {
    if (!bytes.data)
        return value_of_text(NO_TEXT);
    return (Value){.type = MSGPACK_OBJECT_BIN, .via.bin = {.size = (uint32_t)bytes.size, .ptr = bytes.data}};
}

static inline int64_t cell_number(const Value *cell) {
    return cell->type == MSGPACK_OBJECT_NIL ? NO_NUMBER : value_integer(cell);
}

/* Text or binary. */
static inline Text cell_text(const Value *cell) {
    return cell->type == MSGPACK_OBJECT_BIN ? (Text){cell->via.bin.ptr, cell->via.bin.size}
                                            : value_text(cell);
}
