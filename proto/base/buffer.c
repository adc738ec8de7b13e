#include "proto/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_CAPACITY = 256
};

void buffer_deinit(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_grow(Buffer *buffer, size_t more) {
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : SMALLEST_CAPACITY;
    buffer->capacity = capacity < buffer->size + more ? buffer->size + more : capacity;
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);
    va_start(values, format);
    vsnprintf(buffer_reserve(buffer, size + 1), size + 1, format, values);
    va_end(values);
    buffer->size += size;
}

const char *buffer_string(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_shrink(Buffer *buffer) {
    buffer->capacity = buffer->size;
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_consume(Buffer *buffer, size_t size) {
    buffer->size -= size;
    if (size && buffer->size)
        memmove(buffer->data, buffer->data + size, buffer->size);
}
