#include "broker/store/sqlite/backlog.h"

#include "broker/store/sql.h"

/* NULL if the bytes do not fit. */
static void *keep(Backlog *backlog, const void *data, size_t size) {
    if (size > sizeof backlog->room - backlog->used)
        return NULL;
    char *copy = backlog->room + backlog->used;
    backlog->used += size + (-size & (_Alignof(Value) - 1));
    return size ? memcpy(copy, data, size) : copy;
}

static bool keep_content(Backlog *backlog, Value *cell) {
    Text content = cell_text(cell);
    if (!content.data)
        return true;
    content.data = keep(backlog, content.data, content.size);
    *cell = cell->type == MSGPACK_OBJECT_BIN ? bytes_cell(content) : text_cell(content);
    return content.data;
}

bool backlog_add(Backlog *backlog, Statement statement, Cells params) {
    if (backlog->count == COUNT_OF(backlog->writes))
        return false;
    Value *cells = keep(backlog, params.items, params.count * sizeof *cells);
    if (!cells)
        return false;
    for (size_t i = 0; i < params.count; i++)
        if (!keep_content(backlog, &cells[i]))
            return false;
    backlog->writes[backlog->count++] = (Write){statement, {cells, params.count}};
    return true;
}

void backlog_clear(Backlog *backlog) {
    backlog->count = backlog->used = 0;
}
