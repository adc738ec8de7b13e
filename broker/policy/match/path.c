#include "broker/policy/match/path.h"

bool path_is_clear(Text path) {
    return path.size && path.data[0] == '/' && !memchr(path.data, '\0', path.size);
}

bool path_is_from_home(Text path) {
    return text_is(path, "~") || text_starts_with(path, TEXT("~/"));
}

bool path_has_scheme(Text path) {
    const char *slash = path.size ? memchr(path.data, '/', path.size) : NULL;
    return slash && slash > path.data && slash[-1] == ':';
}

Text path_normalize(Text path, Arena *arena) {
    char *out = arena_new(arena, path.size + 1);
    size_t size = 0;
    for (size_t start = 0, end = 0; start < path.size; start = ++end) {
        while (end < path.size && path.data[end] != '/')
            end++;
        Text name = {path.data + start, end - start};
        if (text_equal(name, TEXT(".."))) {
            while (size && out[--size] != '/')
                continue;
        } else if (name.size && !text_equal(name, TEXT("."))) {
            out[size++] = '/';
            memcpy(out + size, name.data, name.size);
            size += name.size;
        }
    }
    out[size] = '\0';
    return size ? (Text){out, size} : TEXT("/");
}

bool path_is_within(Text path, Text directory) {
    return path.data && directory.data && text_starts_with(path, directory) &&
           (directory.size == 1 || path.size == directory.size || path.data[directory.size] == '/');
}
