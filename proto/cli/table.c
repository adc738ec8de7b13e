#include "proto/cli/table.h"

#include "proto/wire/json.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    GAP = 2,
    /* Aligning needs rows held back. Past this many bytes they are printed. */
    HELD_BYTES = 1 << 20
};

typedef struct Column {
    char *name;
    size_t max_width;
    size_t width;
} Column;

/* A cell of TABLE_TEXT that waits in the output, not yet padded. */
typedef struct Cell {
    size_t size;
    size_t width;
} Cell;

struct Table {
    FILE *stream;
    TableFormat format;
    bool on_terminal, coloured, started;
    Column *columns;
    size_t column_count;
    size_t next_column;
    Buffer output;
    Buffer cells;
    Buffer plain, safe; /* scratch */
};

Table *table_new(FILE *stream, TableFormat format) {
    Table *table = memory_new(sizeof *table);
    *table = (Table){.stream = stream,
                     .format = format,
                     .on_terminal = isatty(fileno(stream)),
                     .coloured = terminal_has_colour(stream)};
    return table;
}

void table_column(Table *table, const char *name, size_t max_width) {
    table->columns = memory_resize(table->columns, (table->column_count + 1) * sizeof *table->columns);
    table->columns[table->column_count++] = (Column){text_duplicate(text_of(name)), max_width};
}

static Text plain_text(Table *table, const Value *value) {
    if (value_is(value, MSGPACK_OBJECT_STR))
        return value_text(value);
    table->plain.size = 0;
    if (value && !value_is(value, MSGPACK_OBJECT_NIL))
        value_to_json(&table->plain, value);
    return buffer_text(&table->plain);
}

static void add_aligned(Table *table, const Value *value, Colour colour) {
    Column *column = &table->columns[table->next_column];
    size_t start = table->output.size;
    table->safe.size = 0;
    Cell cell = {.width = terminal_escape(&table->safe, plain_text(table, value), column->max_width)};
    terminal_paint(&table->output, table->coloured && cell.width ? colour : COLOUR_NONE,
                   buffer_text(&table->safe));
    cell.size = table->output.size - start;
    column->width = cell.width > column->width ? cell.width : column->width;
    buffer_add(&table->cells, &cell, sizeof cell);
}

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

/* Spreadsheets skip blanks before they look for a formula. */
static bool could_be_formula(Text text) {
    size_t at = 0;
    while (at < text.size && (uint8_t)text.data[at] <= ' ')
        at++;
    return at < text.size && (is_one_of(text.data[at], "=+-@") || is_one_of(text.data[0], "\t\r"));
}

/* Some spreadsheets split at semicolons and tabs, so those are quoted too. */
static void add_csv_text(Buffer *out, Text text) {
    bool formula = could_be_formula(text), quoted = formula;
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = is_one_of(text.data[i], "\",;\t\r\n");
    buffer_add_text(out, formula ? TEXT("\"'") : quoted ? TEXT("\"") : TEXT(""));
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            buffer_add_char(out, '"');
        buffer_add_char(out, text.data[i]);
    }
    if (quoted)
        buffer_add_char(out, '"');
}

static void add_csv(Table *table, const Value *value) {
    Text text = plain_text(table, value);
    if (table->on_terminal) {
        table->safe.size = 0;
        terminal_escape(&table->safe, text, 0);
        text = buffer_text(&table->safe);
    }
    if (value_is_number(value))
        buffer_add_text(&table->output, text);
    else
        add_csv_text(&table->output, text);
    buffer_add_char(&table->output, table->next_column + 1 < table->column_count ? ',' : '\n');
}

static void add_json(Table *table, const Value *value) {
    table->plain.size = 0;
    text_to_json(&table->plain, text_of(table->columns[table->next_column].name));
    buffer_add_char(&table->plain, ':');
    value_to_json(&table->plain, value);
    buffer_add_char(&table->plain, table->next_column + 1 < table->column_count ? ',' : '}');
    if (table->next_column == 0)
        buffer_add_text(&table->output, table->started ? TEXT(",\n{") : TEXT("[{"));
    terminal_escape(&table->output, buffer_text(&table->plain), 0);
}

static void add_cell(Table *table, const Value *value, Colour colour) {
    if (table->format == TABLE_TEXT)
        add_aligned(table, value, colour);
    else if (table->format == TABLE_CSV)
        add_csv(table, value);
    else
        add_json(table, value);
    table->started = true;
    table->next_column = (table->next_column + 1) % table->column_count;
}

static void add_heading(Table *table) {
    bool named = false;
    for (size_t i = 0; i < table->column_count; i++)
        named |= table->columns[i].name != NULL;
    for (size_t i = 0; named && i < table->column_count; i++) {
        Value name = value_of_text(text_of(table->columns[i].name));
        add_cell(table, &name, COLOUR_BOLD);
    }
}

void table_add(Table *table, const Value *value, Colour colour) {
    if (!table->started && table->format != TABLE_JSON)
        add_heading(table);
    add_cell(table, value, colour);
    if (table->next_column == 0 && table->output.size + table->cells.size > HELD_BYTES)
        table_flush(table);
}

void table_add_text(Table *table, Text text) {
    Value value = value_of_text(text);
    table_add(table, &value, COLOUR_NONE);
}

void table_add_integer(Table *table, int64_t integer) {
    Value value = value_of_integer(integer);
    table_add(table, &value, COLOUR_NONE);
}

static void print_aligned(const Table *table) {
    const Cell *cells = (const Cell *)table->cells.data;
    const char *text = table->output.data;
    /* Spaces are written only before a cell that shows something, so that no line ends in blanks. */
    size_t padding = 0;
    for (size_t i = 0; i < table->cells.size / sizeof *cells; i++) {
        size_t column = i % table->column_count;
        if (cells[i].size) {
            fprintf(table->stream, "%*s%.*s", (int)padding, "", (int)cells[i].size, text);
            text += cells[i].size;
            padding = 0;
        }
        padding += table->columns[column].width - cells[i].width + GAP;
        if (column + 1 == table->column_count) {
            fputc('\n', table->stream);
            padding = 0;
        }
    }
}

void table_flush(Table *table) {
    if (table->format == TABLE_TEXT)
        print_aligned(table);
    else if (table->output.size)
        fwrite(table->output.data, 1, table->output.size, table->stream);
    table->output.size = table->cells.size = 0;
    fflush(table->stream);
}

void table_finish(Table *table) {
    if (table->format == TABLE_JSON)
        buffer_add_text(&table->output, table->started ? TEXT("]\n") : TEXT("[]\n"));
    else if (table->format == TABLE_CSV && !table->started)
        add_heading(table);
    table_flush(table);
    for (size_t i = 0; i < table->column_count; i++)
        free(table->columns[i].name);
    free(table->columns);
    buffer_deinit(&table->output);
    buffer_deinit(&table->cells);
    buffer_deinit(&table->plain);
    buffer_deinit(&table->safe);
    free(table);
}
