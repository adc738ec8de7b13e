#include "broker/policy/shell/walk/walker.h"

static Walker walker_new(StartFolders start, Arena *arena, Work *work) {
    return (Walker){.arena = arena, .work = work, .home = start.home};
}

void walker_refuse(Walker *walker, const char *why) {
    if (!walker->unclear)
        walker->unclear = why;
}

bool walker_spend(Walker *walker, size_t units) {
    if (!work_spend(walker->work, units))
        walker_refuse(walker, TOO_MUCH);
    return !walker->unclear;
}

void *walker_keep(Walker *walker, const Buffer *buffer) {
    walker_spend(walker, buffer->size);
    return memcpy(arena_new(walker->arena, buffer->size), buffer_text(buffer).data, buffer->size);
}

/* `whole` is what to show if it is unclear. */
static Effects walker_finish(Walker *walker, Text whole) {
    follow_moves(walker);
    Effects effects = {.parts = walker_keep(walker, &walker->parts),
                       .part_count = walker->parts.size / sizeof(CommandPart),
                       .uses = walker_keep(walker, &walker->uses),
                       .use_count = walker->uses.size / sizeof(FileUse)};
    buffer_deinit(&walker->parts);
    buffer_deinit(&walker->uses);
    buffer_deinit(&walker->moves);
    buffer_deinit(&walker->variables);
    if (!walker->unclear)
        return effects;
    CommandPart *part = arena_new(walker->arena, sizeof *part);
    *part = (CommandPart){.source = text_or(whole, TEXT("")), .doubt = walker->unclear};
    return (Effects){walker->unclear, part, 1};
}

Run walker_add_part(Walker *walker, Text source, WordList words, Scope scope) {
    CommandPart part = {.source = source, .words = words.items, .word_count = words.count};
    part.variables =
        (TextList){walker_keep(walker, &walker->variables), walker->variables.size / sizeof(Text)};
    walker->variables.size = 0;
    Run run = {walker, walker->parts.size / sizeof part, .arguments = words_from(words, 1), .scope = scope};
    if (run.part >= MAX_SHELL_COMMANDS)
        walker_refuse(walker, TOO_MUCH);
    buffer_add(&walker->parts, &part, sizeof part);
    return run;
}

CommandPart *run_part(const Run *run) {
    return &((CommandPart *)run->walker->parts.data)[run->part];
}

void run_doubt(const Run *run, const char *why) {
    if (run_part(run)->doubt)
        return;
    run_part(run)->doubt = why;
    run_uses_unknown(run, ACCESS_BOTH);
}

void run_prints(const Run *run, Word output) {
    run->walker->output = memcpy(arena_new(run->walker->arena, sizeof output), &output, sizeof output);
}

static WordList words_of_value(Walker *walker, const Value *value) {
    CLEANUP(buffer_deinit) Buffer words = {0};
    bool is_list = value_is(value, MSGPACK_OBJECT_ARRAY);
    for (size_t i = 0; i < (is_list ? value_count(value) : 1) && walker_spend(walker, NODE_COST); i++) {
        Word word = word_of(value_text(is_list ? value_at(value, i) : value));
        if (!word.text.data || memchr(word.text.data, '\0', word.text.size))
            walker_refuse(walker, "it is not text, or a list of texts");
        else if (walker_spend(walker, word.text.size))
            buffer_add(&words, &word, sizeof word);
    }
    return (WordList){walker_keep(walker, &words), walker->unclear ? 0 : words.size / sizeof(Word)};
}

Effects effects_of_command(const Value *command, StartFolders start, Arena *arena, Work *work) {
    Walker walker = walker_new(start, arena, work);
    Scope scope = scope_in(&walker, start.folder);
    if (value_text(command).data) {
        walk_line(&walker, value_text(command), scope);
    } else {
        WordList words = words_of_value(&walker, command);
        if (words.count)
            run_words(&walker, NO_TEXT, words, scope, NULL);
    }
    return walker_finish(&walker, value_text(command));
}

Effects effects_of_patch(const Value *patch, StartFolders start, Arena *arena, Work *work) {
    Walker walker = walker_new(start, arena, work);
    Run run = {&walker, .scope = scope_in(&walker, start.folder)};
    run_patch(&run, value_text(patch));
    return walker_finish(&walker, value_text(patch));
}

/* Tools differ on whether they trim a path, or take a leading ~ for the home folder, so all are judged. */
void run_uses_path(const Run *run, Text path, FileUse how) {
    Walker *walker = run->walker;
    Word written = word_of(path), plain = word_of(text_trim(path));
    if (text_is(plain.text, "~") || text_starts_with(plain.text, TEXT("~/")))
        plain = walker->home.data ? word_of(text_format(walker->arena, "%.*s%.*s", TEXT_ARGS(walker->home),
                                                        TEXT_ARGS(text_from(plain.text, 1))))
                                  : word_unknown(path, false);
    run_uses(run, &plain, how);
    if (!text_equal(plain.text, path))
        run_uses(run, &written, how);
}

/* Some tools take a glob for a path. It is judged as a search for its last name, below its plain start. */
static void use_as_glob(const Run *run, Text glob) {
    Arena *arena = run->walker->arena;
    size_t start = 0;
    for (size_t i = 0; !is_one_of(glob.data[i], "*?{["); i++)
        start = glob.data[i] == '/' ? i + 1 : start;
    Text *pattern = arena_new(arena, sizeof *pattern);
    *pattern = text_from(glob, start);
    NameFilter *filter = arena_new(arena, sizeof *filter);
    *filter = (NameFilter){.only = {pattern, 1}, .follows_links = true};
    if (memmem(pattern->data, pattern->size, "..", 2))
        run_uses_unknown(run, ACCESS_READ);
    run_uses_path(run, start ? (Text){glob.data, start} : TEXT("."),
                  (FileUse){.access = ACCESS_READ, .filter = filter});
}

Effects effects_of_paths(const Value *paths, FileAccess access, StartFolders start, Arena *arena,
                         Work *work) {
    Walker walker = walker_new(start, arena, work);
    Scope scope = scope_in(&walker, start.folder);
    WordList words = words_of_value(&walker, paths);
    for (size_t i = 0; i < words.count && !walker.unclear; i++) {
        Run run = walker_add_part(&walker, words.items[i].text, (WordList){0}, scope);
        run_uses_path(&run, words.items[i].text, (FileUse){.access = access, .recursive = true});
        if (access == ACCESS_READ && has_any_of(words.items[i].text, "*?{"))
            use_as_glob(&run, words.items[i].text);
    }
    return walker_finish(&walker, value_text(paths));
}
