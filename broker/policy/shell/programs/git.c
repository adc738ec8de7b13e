/* git, whose own options come before a subcommand, and can name programs for it to start. */
#include "broker/policy/match/pattern.h"
#include "broker/policy/shell/programs/programs.h"

#define LOG_OPTIONS                                                                                          \
    {                                                                                                        \
        [TAKES_TEXT] = "-S -G -n --grep --author --since --until --format --pretty --date",                  \
        [WRITES_FILE] = "--output", [FLAG] = "--no-index"                                                    \
    }
#define TRANSPORT "--upload-pack --receive-pack --exec"

static const Program SUBCOMMANDS[] = {
    {"status rev-parse rev-list describe ls-files ls-tree check-ignore check-attr merge-base show-ref "
     "for-each-ref name-rev shortlog count-objects version --version",
     OPENS_NOTHING,
     {[WRITES_FILE] = "--output"}},
    {"diff log show blame cat-file whatchanged range-diff diff-tree", MAY_READ, LOG_OPTIONS},
    {"grep",
     SEARCHES,
     {[TAKES_TEXT] = "-A -B -C -m",
      [GIVES_SCRIPT] = "-e",
      [READS_SCRIPT] = "-f",
      [STARTS_PROGRAM] = "-O --open-files-in-pager",
      [RECURSES] = "--no-index --untracked --no-exclude-standard"}},
    {"commit tag stash notes merge revert cherry-pick",
     .options = {[TAKES_TEXT] = "-m --message --author --date --trailer"}},
    {"rebase", .options = {[STARTS_PROGRAM] = "-x --exec"}},
    {"fetch pull push ls-remote archive", .options = {[STARTS_PROGRAM] = TRANSPORT}},
    {"clone", .options = {[STARTS_PROGRAM] = TRANSPORT " -u -c --config --template"}},
    {"init", .options = {[STARTS_PROGRAM] = "--template", [HIDES_FILES] = "--separate-git-dir"}},
    {"rm", WRITES, {[RECURSES] = "-r"}},
    {"mv", MOVES},
    {"checkout", .options = {[TAKES_TEXT] = "-b -B --orphan", [HIDES_FILES] = "--pathspec-from-file"}},
};

/* Most settings can name a program: a pager, an editor, an alias, a filter. */
static bool is_harmless_setting(const Word *setting) {
    static const char *const HARMLESS[] = {
        "user.name=*",          "user.email=*",         "color.*",        "advice.*",
        "core.quotepath=*",     "core.autocrlf=*",      "core.pager=cat", "core.editor=true",
        "init.defaultbranch=*", "commit.gpgsign=false", "pull.rebase=*"};
    for (size_t i = 0; i < COUNT_OF(HARMLESS); i++)
        if (setting->kind == WORD_EXACT && pattern_restricts(text_of(HARMLESS[i]), setting->text))
            return true;
    return false;
}

/* Patterns see the command without git's own options, so `git -C app status` is `git status`. */
static void set_words(const Run *run) {
    Word *words = arena_new(run->walker->arena, (run->arguments.count + 1) * sizeof *words);
    words[0] = run_part(run)->words[0];
    for (size_t i = 0; i < run->arguments.count; i++)
        words[i + 1] = run->arguments.items[i];
    run_part(run)->words = words;
    run_part(run)->word_count = run->arguments.count + 1;
}

static Run after_own_options(const Run *outer) {
    Run run = *outer;
    while (run.arguments.count && !run.walker->unclear) {
        const Word *word = run.arguments.items;
        bool has_value = word_is(word, "-C -c") && run.arguments.count > 1 && !word_is_several(word + 1);
        if (has_value && word_is(word, "-C"))
            run.scope = scope_enter(run.walker, run.scope, word + 1, false);
        else if (has_value ? !is_harmless_setting(word + 1)
                           : !word_is(word, "-P --no-pager --no-optional-locks --literal-pathspecs"))
            break;
        run.arguments = words_from(run.arguments, 1 + has_value);
    }
    set_words(&run);
    return run;
}

static bool starts_programs(const Run *run) {
    const Word *words = run->arguments.items;
    if (words->kind != WORD_EXACT ||
        (text_starts_with(words->text, TEXT("-")) && !word_is(words, "--version --help")))
        return true;
    for (size_t i = 1; i < run->arguments.count; i++)
        if (text_starts_with(words[i].text, TEXT("ext::")) ||
            (word_is(words, "bisect submodule") &&
             (words[i].kind != WORD_EXACT || word_is(&words[i], "run foreach"))))
            return true;
    return word_is(words, "difftool mergetool filter-branch");
}

/* `git checkout NAME` switches to a branch, unless NAME is a file, whose changes it then discards. */
static void note_checkout(const Run *run, const Arguments *arguments) {
    WordList operands = arguments->operands;
    if (!operands.count || arguments_find(arguments, TAKES_TEXT))
        return;
    bool is_plain = operands.count == 1 && operands.items[0].kind == WORD_EXACT &&
                    !has_any_of(operands.items[0].text, "*?[:") && run->scope.folders.count == 1;
    Text path =
        is_plain ? path_in(run->scope.folders.items[0], operands.items[0].text, run->walker->arena) : NO_TEXT;
    run_part(run)->restores = text_or(path, TEXT("/"));
}

/* With --no-index, or a path outside the repository, it compares whole folders on the disk. */
static void note_diff(const Run *run, const Arguments *arguments) {
    static const NameFilter EVERYTHING = {0};
    bool on_disk = arguments_have(arguments, "--no-index");
    for (size_t i = 0; i < arguments->operands.count; i++)
        on_disk |= text_starts_with(arguments->operands.items[i].text, TEXT("/")) ||
                   text_starts_with(arguments->operands.items[i].text, TEXT("../"));
    for (size_t i = 0; on_disk && i < arguments->operands.count; i++)
        run_uses(run, &arguments->operands.items[i],
                 (FileUse){.access = ACCESS_READ, .recursive = true, .filter = &EVERYTHING});
}

/* A commit's id is as harmless as a number. */
static bool prints_commit(Text subcommand, const Arguments *arguments) {
    if (arguments->hides_option || arguments->option_count > (size_t)arguments_have(arguments, "--short"))
        return false;
    return text_is(subcommand, "merge-base") ||
           (text_is(subcommand, "rev-parse") && !arguments->has_dashes && arguments->operands.count == 1 &&
            word_is(arguments->operands.items, "HEAD"));
}

void run_git(const Run *outer) {
    static const Program OTHER = {0};
    Run run = after_own_options(outer);
    if (!run.arguments.count)
        return;
    if (starts_programs(&run)) {
        run_doubt(&run, "git is given a setting, an option or a command that can start another program");
        return;
    }
    Text subcommand = run.arguments.items[0].text;
    const Program *program = &OTHER;
    for (size_t i = 0; i < COUNT_OF(SUBCOMMANDS); i++)
        if (is_listed(SUBCOMMANDS[i].names, subcommand))
            program = &SUBCOMMANDS[i];
    run.arguments = words_from(run.arguments, 1);
    Arguments arguments = run_as(&run, program);
    if (text_is(subcommand, "checkout"))
        note_checkout(&run, &arguments);
    else if (is_listed("apply am", subcommand) && !arguments_have(&arguments, "--check --abort"))
        run_uses(&run, &HERE, (FileUse){.access = ACCESS_WRITE, .recursive = true});
    else if (text_is(subcommand, "diff"))
        note_diff(&run, &arguments);
    else if (prints_commit(subcommand, &arguments))
        run_prints(&run, word_of_number());
}
