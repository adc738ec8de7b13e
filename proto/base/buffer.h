/* Bytes that grow. A zeroed Buffer is empty, and setting size to 0 empties one. */
#pragma once

#include "proto/base/text.h"

typedef struct Buffer {
    char *data;
    size_t size;
    size_t capacity;
} Buffer;

/* Leaves it empty and usable. */
void buffer_deinit(Buffer *buffer);
void buffer_grow(Buffer *buffer, size_t more);

/* Room for more bytes at the end. The caller adds to size what it has written there. */
static inline char *buffer_reserve(Buffer *buffer, size_t more) {
    if (!buffer->data || buffer->capacity - buffer->size < more)
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, const void *data, size_t size) {
    if (size)
        memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_add_text(Buffer *buffer, Text text) {
    buffer_add(buffer, text.data, text.size);
}

static inline void buffer_add_char(Buffer *buffer, char c) {
    buffer_add(buffer, &c, 1);
}

static inline Text buffer_text(const Buffer *buffer) {
    return (Text){buffer->data ? buffer->data : "", buffer->size};
}

void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The content with a NUL after it, until the next change. */
const char *buffer_string(Buffer *buffer);
/* Gives back the memory that the content does not need. */
void buffer_shrink(Buffer *buffer);
/* Drops bytes from the front. */
void buffer_consume(Buffer *buffer, size_t size);
