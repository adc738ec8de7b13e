/* Applies what programs.c says of a program to one command's words. */
#include "broker/policy/shell/programs/programs.h"
#include "broker/policy/shell/programs/scripts.h"

static void use_all(const Run *run, WordList words, FileUse how) {
    for (size_t i = 0; i < words.count; i++)
        if (how.access != ACCESS_READ || !word_is(&words.items[i], "-"))
            run_uses(run, &words.items[i], how);
}

static bool is_text_value(const Arguments *arguments, const Word *word) {
    for (const Option *option = arguments->options; option < arguments->options + arguments->option_count;
         option++)
        if (option->kind == TAKES_TEXT && option->value.text.data && !word_is_several(word) &&
            (option->value.text.data == word->text.data ||
             (text_starts_with(word->text, option->name) &&
              option->value.text.data + option->value.text.size == word->text.data + word->text.size)))
            return true;
    return false;
}

static void may_use_all(const Run *run, const Arguments *arguments, FileAccess access) {
    for (size_t i = 0; i < run->arguments.count; i++)
        if (walker_spend(run->walker, WORK_STEP * arguments->option_count) &&
            !is_text_value(arguments, &run->arguments.items[i]))
            run_may_use(run, &run->arguments.items[i], access);
}

static void apply_options(const Run *run, const Program *program, const Arguments *arguments) {
    bool has_own_files = program->behaviour > INTERPRETS && program->behaviour != OPENS_NOTHING &&
                         program->behaviour != MAY_READ;
    const char *const *lists = program->options;
    for (const Option *option = arguments->options; option < arguments->options + arguments->option_count;
         option++) {
        if (option->kind == STARTS_PROGRAM)
            run_doubt(run, "it has an option that starts another program");
        else if (option->kind == HIDES_FILES)
            run_uses_unknown(run, ACCESS_BOTH);
        else if (!option->value.text.data)
            continue;
        else if (option->kind == WRITES_FILE)
            run_uses(run, &option->value, (FileUse){.access = ACCESS_WRITE});
        else if (option->kind == READS_FILE || option->kind == READS_SCRIPT ||
                 (option->kind == UNLISTED && has_own_files))
            run_uses(run, &option->value, (FileUse){.access = ACCESS_READ});
        if (option->kind == READS_SCRIPT && !is_script_file(&option->value) && program->behaviour != SEARCHES)
            run_doubt(run, UNSEEN_COMMANDS);
    }
    if (!arguments->hides_option)
        return;
    if (lists[STARTS_PROGRAM] || program->behaviour == RUNS_SED)
        run_doubt(run, UNKNOWN_OPTION);
    else if (lists[HIDES_FILES] || lists[WRITES_FILE])
        run_uses_unknown(run, ACCESS_BOTH);
    else if (lists[READS_SCRIPT])
        run_uses_unknown(run, ACCESS_READ);
}

static TextList values_of(const Run *run, const Arguments *arguments, OptionKind kind) {
    Text *values = arena_new(run->walker->arena, arguments->option_count * sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < arguments->option_count; i++)
        if (arguments->options[i].kind == kind && arguments->options[i].value.text.size)
            values[count++] = arguments->options[i].value.text;
    return (TextList){values, count};
}

/* Where globs both add and take away, their order decides. Such a search is taken to reach everything. */
static NameFilter filter_of(const Run *run, const Program *program, const Arguments *arguments) {
    NameFilter filter = {values_of(run, arguments, ONLY_NAMES), values_of(run, arguments, SKIPS_FILES),
                         values_of(run, arguments, SKIPS_FOLDERS)};
    bool plain = true, skipped = false, adds = false;
    for (const Option *option = arguments->options; option < arguments->options + arguments->option_count;
         option++) {
        if (option->kind < ONLY_NAMES || option->kind > SKIPS_FOLDERS)
            continue;
        bool skips = option->kind == SKIPS_FILES || text_starts_with(option->value.text, TEXT("!"));
        adds |= option->kind == ONLY_NAMES && !skips;
        plain &= option->value.kind != WORD_UNKNOWN && !(skipped && option->kind == ONLY_NAMES && !skips);
        skipped |= skips;
    }
    if (!plain)
        filter = (NameFilter){0};
    if (!adds)
        filter.only = (TextList){0};
    filter.skips_hidden = program->options[SEES_HIDDEN] && !arguments_find(arguments, SEES_HIDDEN) && !adds;
    filter.follows_links = arguments_find(arguments, FOLLOWS_LINKS) || program->behaviour == READS;
    return filter;
}

static void read_files(const Run *run, const Program *program, const Arguments *arguments, WordList files) {
    FileUse how = {.access = ACCESS_READ};
    if (program->always_recurses || arguments_find(arguments, RECURSES) ||
        arguments_find(arguments, FOLLOWS_LINKS)) {
        FileSearch *search = arena_new(run->walker->arena, sizeof *search);
        if (!files.count && !(run->input && program->always_recurses))
            files = (WordList){&HERE, 1};
        *search = (FileSearch){files.items, files.count, filter_of(run, program, arguments)};
        how = (FileUse){
            .access = ACCESS_READ, .filter = &search->filter, .recursive = !search->filter.only.count};
        if (files.count && arguments_have(arguments, "-l --files --files-with-matches") &&
            program->behaviour == SEARCHES)
            run_prints(run, (Word){.kind = WORD_FOUND, .text = TEXT(""), .search = search});
    }
    if (arguments_have(arguments, "--files") && program->always_recurses)
        return;
    use_all(run, files, how);
    use_all(run, arguments->spills, how);
}

/* The operands after the script or the pattern. One that may be several words is both. */
static WordList files_after_script(const Arguments *arguments) {
    bool is_given = arguments_find(arguments, GIVES_SCRIPT) || arguments_find(arguments, READS_SCRIPT) ||
                    arguments_have(arguments, "--files");
    return words_from(arguments->operands,
                      !is_given && arguments->operands.count && !word_is_several(arguments->operands.items));
}

static void read_script(const Run *run, const Program *program, const Arguments *arguments) {
    CLEANUP(buffer_deinit) Buffer script = {0};
    bool is_given = arguments_find(arguments, READS_SCRIPT), known = true;
    for (const Option *option = arguments->options; option < arguments->options + arguments->option_count;
         option++) {
        if (option->kind == GIVES_SCRIPT) {
            buffer_format(&script, "%.*s\n", TEXT_ARGS(option->value.text));
            known &= option->value.kind <= WORD_NUMBERED;
            is_given = true;
        }
    }
    if (!is_given && arguments->operands.count) {
        buffer_add_text(&script, arguments->operands.items[0].text);
        known = arguments->operands.items[0].kind <= WORD_NUMBERED;
    }
    Text text = {walker_keep(run->walker, &script), script.size};
    /* A script in a file is not seen, and may have been written a moment ago. */
    if (!known || arguments_find(arguments, READS_SCRIPT))
        run_doubt(run, "its script cannot be seen, and may start other programs");
    else if (walker_spend(run->walker, 8 * text.size))
        (program->behaviour == RUNS_SED ? read_sed_script : read_awk_script)(run, text);
}

static void edit_files(const Run *run, const Arguments *arguments) {
    for (size_t i = 0; i < arguments->option_count; i++)
        if (arguments->options[i].kind == ATTACHES && has_any_of(arguments->options[i].value.text, "/*"))
            run_uses_unknown(run, ACCESS_WRITE);
    use_all(run, files_after_script(arguments), (FileUse){.access = ACCESS_BOTH});
}

/* Code that comes from the command line or the input could use any file. */
static void check_code(const Run *run, const Arguments *arguments) {
    bool has_file = arguments->operands.count && is_script_file(arguments->operands.items);
    if (!has_file && !arguments_find(arguments, CHANGES_MODE))
        run_uses_unknown(run, ACCESS_BOTH);
    for (size_t i = 0; i < arguments->option_count; i++)
        if (text_starts_with(arguments->options[i].value.text, TEXT("data:")))
            run_uses_unknown(run, ACCESS_BOTH);
}

static void apply_operands(const Run *run, const Program *program, const Arguments *arguments) {
    WordList operands = arguments->operands;
    switch (program->behaviour) {
    case INTERPRETS:
    case WORKS_ON_ANYTHING:
        may_use_all(run, arguments, ACCESS_BOTH);
        run_uses(run, &HERE, (FileUse){.access = ACCESS_WRITE});
        break;
    case MAY_READ:
        may_use_all(run, arguments, ACCESS_READ);
        break;
    case READS_ONE_WRITES_NEXT:
        read_files(run, program, arguments, operands);
        use_all(run, words_from(operands, operands.count && !word_is_several(operands.items)),
                (FileUse){.access = ACCESS_WRITE});
        break;
    case WRITES:
        use_all(run, operands,
                (FileUse){.access = ACCESS_WRITE, .recursive = arguments_find(arguments, RECURSES)});
        use_all(run, arguments->spills, (FileUse){.access = ACCESS_WRITE, .recursive = true});
        break;
    case READS:
        read_files(run, program, arguments, operands);
        break;
    case SEARCHES:
    case RUNS_SED:
    case RUNS_AWK:
        if (arguments_find(arguments, ATTACHES))
            edit_files(run, arguments);
        else
            read_files(run, program, arguments, files_after_script(arguments));
        break;
    case COPIES:
    case MOVES:
    case LINKS:
        run_transfer(run, program, arguments);
        break;
    case ARCHIVES:
        run_archive(run, arguments);
        break;
    case PATCHES: {
        const Word *patch = operands.count ? operands.items : run->input;
        run_patch(run, patch && patch->kind == WORD_EXACT ? patch->text : NO_TEXT);
        break;
    }
    case OPENS_NOTHING:
        break;
    }
}

Arguments run_as(const Run *run, const Program *program) {
    Arguments arguments = arguments_read(run, program->options, program->behaviour == INTERPRETS);
    apply_options(run, program, &arguments);
    if (program->behaviour == RUNS_SED || program->behaviour == RUNS_AWK)
        read_script(run, program, &arguments);
    if (program->behaviour == INTERPRETS)
        check_code(run, &arguments);
    apply_operands(run, program, &arguments);
    return arguments;
}

static bool is_numeric_date(WordList words) {
    return words.count == 1 && words.items[0].kind == WORD_EXACT &&
           text_starts_with(words.items[0].text, TEXT("+%")) &&
           has_only(words.items[0].text, "+%YmdHMSsF-_") &&
           !memmem(words.items[0].text.data, words.items[0].text.size, "%_", 2);
}

/* What a few programs print is known well enough to judge the command that is given it. */
static void note_output(const Run *run, const Arguments *arguments) {
    const Word *input = run->input;
    size_t patterns = is_listed("grep egrep", run->program);
    bool keeps_lines =
        is_listed("head tail sort grep egrep", run->program) && arguments->operands.count == patterns;
    for (size_t i = 0; i < arguments->option_count; i++)
        keeps_lines &= is_listed(patterns ? "-v -i -E -F -w -z" : "-n -u -r -z -0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
                                 arguments->options[i].name);
    if (input && ((input->kind == WORD_FOUND && keeps_lines) ||
                  (text_is(run->program, "cat") && !run->arguments.count)))
        run_prints(run, *input);
    else if ((text_is(run->program, "nproc") && !run->arguments.count) ||
             (text_is(run->program, "date") && is_numeric_date(run->arguments)))
        run_prints(run, word_of_number());
    else if (text_is(run->program, "mktemp") &&
             (!run->arguments.count || (run->arguments.count == 1 && word_is(run->arguments.items, "-d"))))
        run_prints(run, (Word){.kind = WORD_NUMBERED, .text = TEXT("/tmp/tmp.0")});
}

/* tar takes its first word for options, with or without a hyphen. */
static Run with_hyphen(const Run *run) {
    Run changed = *run;
    if (!run->arguments.count || text_starts_with(run->arguments.items[0].text, TEXT("-")))
        return changed;
    size_t size = run->arguments.count * sizeof(Word);
    Word *words = memcpy(arena_new(run->walker->arena, size), run->arguments.items, size);
    /*
     * Without the hyphen, each option takes its value from a later word. That reads the same as with one only
     * if no option but the last takes a value.
     */
    if (!words->text.size || !has_only((Text){words->text.data, words->text.size - 1}, "cxtruvzjJpkmOah"))
        run_doubt(run, "its options are not followed");
    words->text = text_format(run->walker->arena, "-%.*s", TEXT_ARGS(words->text));
    changed.arguments.items = words;
    return changed;
}

void run_program(const Run *run) {
    const Program *program = program_named(run->program);
    Run own = program->behaviour == ARCHIVES ? with_hyphen(run) : *run;
    Arguments arguments = run_as(&own, program);
    for (size_t i = 0; text_is(run->program, "jq") && i < arguments.operands.count; i++)
        read_jq_script(run, arguments.operands.items[i].text);
    note_machine_use(run, &arguments);
    note_started_programs(run, program, &arguments);
    note_output(run, &arguments);
}
