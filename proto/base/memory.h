/*
 * Allocation and clean-up. Running out of memory aborts. That is safe, since a dead process allows nothing,
 * and it spares every caller an error path that tests could never reach.
 */
#pragma once

#include <msgpack.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

/* Zeroed. */
void *memory_new(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t size) __attribute__((returns_nonnull));
/* For CLEANUP on any pointer from malloc. */
void memory_release(void *address_of_pointer);

/* Memory that is given back all at once. */
typedef msgpack_zone Arena;

void arena_init(Arena *arena);
void arena_deinit(Arena *arena);
void arena_clear(Arena *arena);
/* Zeroed. */
void *arena_new(Arena *arena, size_t size) __attribute__((returns_nonnull));
