/* The files in a patch for Codex's apply_patch. */
#include "broker/policy/shell/walk/walker.h"

/* A line of content that looks like a heading is taken for one too, which can only add a restriction. */
static void read_line(const Run *run, Text line) {
    static const struct {
        const char *heading;
        FileAccess access;
    } HEADINGS[] = {{"*** Add File:", ACCESS_WRITE},
                    {"*** Delete File:", ACCESS_WRITE},
                    {"*** Update File:", ACCESS_BOTH},
                    {"*** Move to:", ACCESS_WRITE}};
    /* Codex trims Unicode's spaces too, so those may stand before a heading or end a name. */
    while (line.size && ((uint8_t)line.data[0] <= ' ' || (uint8_t)line.data[0] > '~'))
        line = text_from(line, 1);
    for (size_t i = 0; i < COUNT_OF(HEADINGS); i++) {
        Text heading = text_of(HEADINGS[i].heading);
        if (!text_starts_with(line, heading))
            continue;
        Text path = text_trim(text_from(line, heading.size)), bare = path;
        while (bare.size &&
               ((uint8_t)bare.data[bare.size - 1] <= ' ' || (uint8_t)bare.data[bare.size - 1] > '~'))
            bare.size--;
        Run file = walker_add_part(run->walker, line, (WordList){0}, run->scope);
        run_uses_path(&file, path, (FileUse){.access = HEADINGS[i].access});
        if (bare.size < path.size)
            run_uses_path(&file, bare, (FileUse){.access = HEADINGS[i].access});
    }
}

void run_patch(const Run *run, Text patch) {
    size_t before = run->walker->parts.size;
    if (patch.size && !memchr(patch.data, '\0', patch.size) && walker_spend(run->walker, patch.size)) {
        for (const char *end; patch.size && walker_spend(run->walker, 4 * WORK_STEP);) {
            end = memchr(patch.data, '\n', patch.size);
            Text line = {patch.data, end ? (size_t)(end - patch.data) : patch.size};
            read_line(run, line);
            patch = text_from(patch, line.size + (end != NULL));
        }
    }
    if (run->walker->parts.size == before)
        walker_refuse(run->walker, "it is not a patch that names its files");
}
