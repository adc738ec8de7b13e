#include "broker/store/sqlite/write_queue.h"

#include "broker/store/sql.h"

/* NULL if the bytes do not fit. */
static void *keep(WriteQueue *queue, const void *data, size_t size) {
    if (size > sizeof queue->room - queue->used)
        return NULL;
    char *copy = queue->room + queue->used;
    queue->used += size + (-size & (_Alignof(Value) - 1));
    return size ? memcpy(copy, data, size) : copy;
}

static bool keep_content(WriteQueue *queue, Value *cell) {
    Text content = cell_text(cell);
    if (!content.data)
        return true;
    content.data = keep(queue, content.data, content.size);
    *cell = cell->type == MSGPACK_OBJECT_BIN ? bytes_cell(content) : text_cell(content);
    return content.data;
}

bool write_queue_add(WriteQueue *queue, Statement statement, Cells params) {
    if (queue->count == COUNT_OF(queue->writes))
        return false;
    Value *cells = keep(queue, params.items, params.count * sizeof *cells);
    if (!cells)
        return false;
    for (size_t i = 0; i < params.count; i++)
        if (!keep_content(queue, &cells[i]))
            return false;
    queue->writes[queue->count++] = (Write){statement, {cells, params.count}};
    return true;
}

void write_queue_clear(WriteQueue *queue) {
    queue->count = queue->used = 0;
}
