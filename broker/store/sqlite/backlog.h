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
typedef struct Backlog {
    Write writes[64];
    size_t count;
    _Alignas(Value) char room[64 << 10];
    size_t used;
} Backlog;

/* Copies the params. False if there is no room. */
bool backlog_add(Backlog *backlog, Statement statement, Cells params);
void backlog_clear(Backlog *backlog);
