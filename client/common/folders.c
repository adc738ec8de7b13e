#include "client/common/folders.h"

#include "proto/base/paths.h"

#include <unistd.h>

static const char *if_absolute(Text path, Arena *arena) {
    return text_starts_with(path, TEXT("/")) && text_is_utf8(path) ? text_copy(arena, path).data : NULL;
}

const char *working_folder(Arena *arena) {
    CLEANUP(memory_release) char *path = getcwd(NULL, 0);
    return if_absolute(text_of(path), arena);
}

const char *home_folder(Arena *arena) {
    CLEANUP(buffer_deinit) Buffer path = {0};
    path_add_home(&path);
    return if_absolute(buffer_text(&path), arena);
}
