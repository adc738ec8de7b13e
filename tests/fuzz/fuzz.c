#include "tests/fuzz/fuzz.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    fuzz((Text){(const char *)data, size}, &arena);
    return 0;
}

void broken(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: this must hold: %s\n", file, line, condition);
    abort();
}

Text take_until(Text *input, const char *separator) {
    const char *found = memmem(input->data, input->size, separator, strlen(separator));
    Text before = {input->data, found ? (size_t)(found - input->data) : input->size};
    size_t taken = before.size + (found ? strlen(separator) : 0);
    *input = (Text){input->data + taken, input->size - taken};
    return before;
}

bool matches(const char *expression, Text text, Arena *arena) {
    static regex_t compiled;
    static bool ready;
    if (!ready)
        MUST(regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB) == 0);
    ready = true;
    return !memchr(text.data, '\0', text.size) &&
           regexec(&compiled, text_copy(arena, text).data, 0, NULL, 0) == 0;
}
