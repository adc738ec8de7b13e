/*
 * Writes that have been put off. Run back to back they find SQLite's code still in the processor's caches,
 * which saves more than copying them costs.
 */
#pragma once

#include "broker/store/driver.h"

typedef struct Write {
    Statement statement;
    Cells params;
} Write;

/* A zeroed one is empty. */
typedef struct WriteQueue {
    Write writes[64];
    size_t count;
    _Alignas(Value) char room[64 << 10];
    size_t used;
} WriteQueue;

/* Copies the params. False if there is no room. */
bool write_queue_add(WriteQueue *queue, Statement statement, Cells params);
void write_queue_clear(WriteQueue *queue);
