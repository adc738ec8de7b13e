#include "tests/support/scratch.h"

#include "proto/base/buffer.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DIRECTORIES = 4096
};

static char directories[MOST_DIRECTORIES][sizeof "/tmp/callwarden-XXXXXX"];
static size_t directory_count;

Arena *scratch_arena(void) {
    static Arena arena;
    if (!arena.chunk_size)
        arena_init(&arena);
    return &arena;
}

void scratch_clear(void) {
    arena_clear(scratch_arena());
}

char *formatted_list(const char *format, va_list values) {
    CLEANUP(memory_release) char *text = NULL;
    int size = vasprintf(&text, format, values);
    if (size < 0)
        abort();
    return memcpy(arena_new(scratch_arena(), (size_t)size + 1), text, (size_t)size);
}

const char *formatted(const char *format, ...) {
    va_list values;
    va_start(values, format);
    const char *text = formatted_list(format, values);
    va_end(values);
    return text;
}

const char *repeated(const char *part, size_t times) {
    size_t size = strlen(part);
    char *whole = arena_new(scratch_arena(), size * times + 1);
    for (size_t i = 0; i < size * times; i++)
        whole[i] = part[i % size];
    return whole;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_directories(void) {
    while (directory_count)
        nftw(directories[--directory_count], remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void) {
    require(directory_count < MOST_DIRECTORIES, "too many directories");
    char *path = directories[directory_count];
    snprintf(path, sizeof directories[0], "/tmp/callwarden-XXXXXX");
    require(mkdtemp(path), "mkdtemp: %s", strerror(errno));
    if (directory_count++ == 0)
        atexit(remove_directories);
    return path;
}

void file_write_bytes(const char *path, Text content) {
    FILE *file = fopen(path, "we");
    require(file, "%s: %s", path, strerror(errno));
    bool written = fwrite(content.data, 1, content.size, file) == content.size;
    require(fclose(file) == 0 && written, "%s: %s", path, strerror(errno));
}

const char *file_write(const char *path, const char *content) {
    file_write_bytes(path, text_of(content));
    return path;
}

Text file_read(const char *path) {
    FILE *file = fopen(path, "re");
    require(file, "%s: %s", path, strerror(errno));
    CLEANUP(buffer_deinit) Buffer content = {0};
    for (size_t got; (got = fread(buffer_reserve(&content, BUFSIZ), 1, BUFSIZ, file));)
        content.size += got;
    fclose(file);
    return text_copy(scratch_arena(), buffer_text(&content));
}

bool file_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

char *page_next_block(const char **page, const char *language) {
    const char *fence = formatted("```%s\n", language), *start = strstr(*page, fence);
    if (!start)
        return NULL;
    start += strlen(fence);
    *page = strstr(start, "```");
    return (char *)formatted("%.*s", (int)(*page - start), start);
}
