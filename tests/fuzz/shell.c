/* A command line, or a patch: its work stays within the bound, and what it gives hangs together. */
#include "broker/policy/shell/runs.h"
#include "proto/base/buffer.h"
#include "tests/fuzz/fuzz.h"

static void check(const Effects *effects, Arena *arena) {
    CommandPattern pattern;
    MUST(!command_pattern_parse(TEXT("git|rm push|-rf --force"), arena, &pattern));
    MUST(!effects->unclear || (effects->part_count == 1 && effects->parts[0].doubt && !effects->use_count));
    for (size_t i = 0; i < effects->use_count; i++) {
        const FileUse *use = &effects->uses[i];
        MUST(use->part < effects->part_count && use->access);
        MUST(!use->path.data || text_starts_with(use->path, TEXT("/")));
    }
    for (const CommandPart *part = effects->parts; part < effects->parts + effects->part_count; part++) {
        if (!part->word_count)
            continue;
        Work work = {WORK_ON_ARGUMENTS};
        MUST(part->words[0].kind == WORD_EXACT);
        /* What a pattern permits, it also restricts. */
        bool permits =
            command_matches((CommandPatterns){&pattern, 1}, part, SIDE_PERMITS, &work) == TRUTH_YES;
        MUST(command_matches((CommandPatterns){&pattern, 1}, part, SIDE_RESTRICTS, &work) != TRUTH_NO ||
             !permits);
    }
}

/* Whatever the text is, in single quotes it is one word. */
static void check_quoted(Text text, StartFolders start, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer line = {0};
    buffer_add_text(&line, TEXT("echo '"));
    for (size_t i = 0; i < text.size; i++)
        buffer_add_text(&line, text.data[i] == '\'' ? TEXT("'\\''") : (Text){text.data + i, 1});
    buffer_add_char(&line, '\'');
    Value value = value_of_text(buffer_text(&line));
    Effects effects = effects_of_command(&value, start, arena, &(Work){WORK_ON_ARGUMENTS});
    if (!effects.unclear)
        MUST(effects.part_count == 1 && effects.parts[0].word_count == 2 &&
             text_equal(effects.parts[0].words[1].text, text_or(text, TEXT(""))));
}

void fuzz(Text input, Arena *arena) {
    StartFolders start = {TEXT("/srv/project"), TEXT("/home/dev")};
    Value value = value_of_text(input);
    Effects effects = effects_of_command(&value, start, arena, &(Work){WORK_ON_ARGUMENTS / 16});
    check(&effects, arena);
    effects = effects_of_patch(&value, start, arena, &(Work){WORK_ON_ARGUMENTS});
    check(&effects, arena);
    check_quoted(input, start, arena);
}
