#include "broker/policy/match/path.h"

bool path_is_clear(Text path) {
    return path.size && path.data[0] == '/' && !memchr(path.data, '\0', path.size);
}

/* Finds the next name that is neither empty nor a lone dot. */
static inline bool next_name(Text path, size_t *at, Text *name) {
    while (*at < path.size) {
        size_t start = *at, end = start;
        while (end < path.size && path.data[end] != '/')
            end++;
        *at = end + 1;
        *name = (Text){path.data + start, end - start};
        if (name->size && !text_equal(*name, TEXT(".")))
            return true;
    }
    return false;
}

TextList path_resolve(Text path, Arena *arena) {
    Text *names = arena_new(arena, path.size / 2 * sizeof *names), name;
    size_t depth = 0;
    for (size_t at = 0; next_name(path, &at, &name);) {
        if (!text_equal(name, TEXT("..")))
            names[depth++] = name;
        else if (depth)
            depth--;
    }
    return (TextList){names, depth};
}

Truth path_is_under(Text path, TextList directory) {
    if (!path_is_clear(path))
        return TRUTH_UNCLEAR;
    /* It is enough to know how deep the path is, and how much of that it shares with the directory. */
    size_t depth = 0, shared = 0;
    Text name;
    for (size_t at = 0; next_name(path, &at, &name);) {
        if (text_equal(name, TEXT(".."))) {
            depth -= depth > 0;
            shared -= shared > depth;
        } else {
            shared +=
                shared == depth && shared < directory.count && text_equal(name, directory.items[shared]);
            depth++;
        }
    }
    return truth_of(shared == directory.count);
}
