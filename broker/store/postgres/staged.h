/*
 * The rows that travel with a batch's commit, as the JSON that apply_batch() takes: lists of rows, by name.
 */
#pragma once

#include "broker/store/driver.h"
#include "proto/base/buffer.h"

enum {
    MAX_STAGED_LISTS = 12
};

/* A zeroed one is empty. */
typedef struct Staged {
    struct {
        Text name;
        Buffer rows;
    } lists[MAX_STAGED_LISTS];
    size_t count;
    Buffer room;
} Staged;

/* The columns begin "list (first, second, ...)", and outlive the rows. */
void staged_add(Staged *staged, const char *columns, Cells row);
bool staged_has_other_than(const Staged *staged, const char *list);
void staged_to_json(const Staged *staged, Buffer *out);
void staged_clear(Staged *staged);
