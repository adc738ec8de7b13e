#include "proto/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARENA_CHUNK = 8192
};

static _Noreturn void out_of_memory(void) {
    fputs("callwarden: out of memory\n", stderr);
    abort();
}

static void *present(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *memory_new(size_t size) {
    return present(calloc(1, size ? size : 1));
}

void *memory_resize(void *memory, size_t size) {
    return present(realloc(memory, size ? size : 1));
}

void memory_release(void *address_of_pointer) {
    free(*(void **)address_of_pointer);
}

void arena_init(Arena *arena) {
    if (!msgpack_zone_init(arena, ARENA_CHUNK))
        out_of_memory();
}

void arena_deinit(Arena *arena) {
    msgpack_zone_destroy(arena);
}

void arena_clear(Arena *arena) {
    msgpack_zone_clear(arena);
}

void *arena_new(Arena *arena, size_t size) {
    /* A zone aligns to 4 bytes only, and sizes that it has handed out may be odd. */
    size_t slack = _Alignof(max_align_t) - 1;
    char *memory = present(msgpack_zone_malloc_no_align(arena, size + slack));
    return memset(memory + (-(uintptr_t)memory & slack), 0, size);
}
