/* Writing and reading a struct that has a Shape. */
#pragma once

#include "broker/store/shape.h"
#include "broker/store/sql.h"

Cells record_cells(const Shape *shape, const void *record, Arena *arena);
/* Reads the next row. Without an arena its texts are borrowed until the row after; lists need one. */
bool record_next(const Shape *shape, Rows *rows, void *record, Arena *arena);
