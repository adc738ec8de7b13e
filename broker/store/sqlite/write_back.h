/*
 * Flushes a growing file to disk in the background, so that the sync which SQLite makes later finds little
 * left to do. No promise rests on it: that sync still happens, and still hears of any error.
 */
#pragma once

#include <aio.h>
#include <stdint.h>

typedef struct WriteBack {
    struct aiocb flush;
    int64_t unsynced;
} WriteBack;

/* It opens the file again, so SQLite must hold no lock on it: closing would drop that. */
void write_back_init(WriteBack *back, const char *path);
void write_back_deinit(WriteBack *back);

void write_back_note_write(WriteBack *back, int64_t bytes);
void write_back_note_sync(WriteBack *back);
