/* Rows for people, for spreadsheets or for programs, printed as they come, in bounded memory. */
#pragma once

#include "proto/cli/terminal.h"

typedef enum TableFormat {
    TABLE_TEXT, /* aligned and escaped; prints nothing if there is no row */
    TABLE_CSV,  /* text that a spreadsheet would take for a formula gets a ' in front */
    TABLE_JSON, /* an array of objects */
} TableFormat;

typedef struct Table Table;

Table *table_new(FILE *stream, TableFormat format);
/* Prints what is left, and frees the table. */
void table_finish(Table *table);

/*
 * Columns come first. TABLE_TEXT cuts a cell at max_width (0 for never), and has no heading if no column
 * has a name.
 */
void table_column(Table *table, const char *name, size_t max_width);

/* Each adds the next cell, copied. A row ends with its last column. Absent texts and values are null. */
void table_add(Table *table, const Value *value, Colour colour);
void table_add_text(Table *table, Text text);
void table_add_integer(Table *table, int64_t integer);

/* Prints the rows so far, for a table that is watched as it grows. Columns never get narrower. */
void table_flush(Table *table);
