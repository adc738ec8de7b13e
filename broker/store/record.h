/* A struct described as a table's columns, so that storing, loading and sending it are each written once. */
#pragma once

#include "broker/store/sql.h"
#include "proto/wire/pack.h"

typedef enum FieldType {
    FIELD_TEXT,
    FIELD_BYTES,
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_TIME,
    FIELD_AMOUNT,
    FIELD_STATUS,
    FIELD_LIST,
} FieldType;

typedef struct Field {
    const char *name;
    FieldType type;
    size_t offset;
} Field;

/* Fields are in the order of the columns. The public ones come first. */
typedef struct Shape {
    const Field *fields;
    size_t count;
    size_t public_count;
} Shape;

Value field_cell(const Field *field, const void *record, Arena *arena);
Cells record_cells(const Shape *shape, const void *record, Arena *arena);
/* Reads the next row. Without an arena its texts are borrowed until the row after; lists need one. */
bool record_next(const Shape *shape, Rows *rows, void *record, Arena *arena);
/* Adds the public fields, as their view shows them. */
void record_pack(const Shape *shape, const void *record, Group *map);
