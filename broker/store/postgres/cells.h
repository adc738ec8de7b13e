/* The store's cells, in PostgreSQL's terms. */
#pragma once

#include "broker/store/postgres/libpq.h"
#include "proto/base/buffer.h"
#include "proto/wire/value.h"

/* As the type of a parameter, it asks the server to infer one. */
enum {
    OID_OF_NULL = 0
};

/* Adds the cell as a parameter in binary format, and returns its type. */
Oid postgres_encode(const Value *cell, Buffer *out);
/* From a result in text format. Decodes in place, so a cell can be read only once. */
Value postgres_cell(PGresult *result, int row, int column);
