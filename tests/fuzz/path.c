/* A directory, a newline and a path: `under` agrees with resolving both as strings and comparing those. */
#include "broker/policy/match/path.h"
#include "broker/policy/match/under.h"

#include "proto/base/buffer.h"
#include "tests/fuzz/fuzz.h"

/* Ends in a slash. */
static Text resolved(Text path, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    buffer_add_char(&out, '/');
    while (path.size) {
        Text name = take_until(&path, "/");
        if (text_is(name, "..") && out.size > 1)
            out.size = (size_t)((char *)memrchr(out.data, '/', out.size - 1) - out.data) + 1;
        else if (name.size && !text_is(name, ".") && !text_is(name, ".."))
            buffer_format(&out, "%.*s/", TEXT_ARGS(name));
    }
    return text_copy(arena, buffer_text(&out));
}

void fuzz(Text input, Arena *arena) {
    Text directory = take_until(&input, "\n");
    if (!path_is_clear(directory))
        return;
    Call call = {0};
    Truth truth = path_is_under(input, (TextList){&directory, 1}, SIDE_PERMITS, files_new(&call, arena),
                                &(Work){SIZE_MAX}, arena);
    if (!text_starts_with(input, TEXT("/")) || memchr(input.data, '\0', input.size))
        MUST(truth == TRUTH_UNCLEAR);
    else
        MUST(truth == truth_of(text_starts_with(resolved(input, arena), resolved(directory, arena))));
}
