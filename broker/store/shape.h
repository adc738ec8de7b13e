/* A struct described as a table's columns, so that storing, loading and sending it are each written once. */
#pragma once

#include "proto/wire/value.h"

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

/* As it is stored. Only a list needs the arena. */
Value field_cell(const Field *field, const void *record, Arena *arena);
