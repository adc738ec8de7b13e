/* Programs that start another command. An option that is not listed might hide where that command begins. */
#include "broker/policy/shell/programs/options.h"

#define ODD_WRAPPER "it is not certain which command this starts"

typedef struct Wrapper {
    const char *names;
    OptionLists options;     /* CHANGES_MODE is for those with which it starts nothing */
    const char *subcommands; /* one of these comes first, if there are any */
    unsigned operands;       /* before the command */
    bool assigns;            /* NAME=VALUE may come before the command */
    bool in_shell;           /* the command may be a builtin that changes the scope */
    bool does_more;          /* than start the command, so it needs a permission of its own */
} Wrapper;

static const Wrapper WRAPPERS[] = {
    {"command", {[FLAG] = "-p", [CHANGES_MODE] = "-v -V"}, .in_shell = true},
    {"builtin", .in_shell = true},
    {"time", {[TAKES_TEXT] = "-f --format", [FLAG] = "-p -v -l --verbose"}, .in_shell = true},
    {"exec", {[FLAG] = "-c"}},
    {"nohup"},
    {"setsid", {[FLAG] = "-f -w --fork --wait"}},
    {"env",
     {[TAKES_TEXT] = "-u --unset", [ENTERS_FOLDER] = "-C --chdir", [FLAG] = "-i -0 --ignore-environment"},
     .assigns = true},
    {"nice", {[TAKES_TEXT] = "-n --adjustment", [FLAG] = "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"}},
    {"ionice", {[TAKES_TEXT] = "-c -n --class --classdata", [FLAG] = "-t"}},
    {"stdbuf", {[TAKES_TEXT] = "-i -o -e --input --output --error"}},
    {"timeout gtimeout",
     {[TAKES_TEXT] = "-k -s --kill-after --signal", [FLAG] = "-v --foreground --preserve-status --verbose"},
     .operands = 1},
    {"sudo doas",
     {[TAKES_TEXT] = "-u -g -p --user --group",
      [FLAG] = "-E -H -n -S -k -b --preserve-env",
      [CHANGES_MODE] = "-l -v"},
     .assigns = true,
     .does_more = true},
    {"busybox", .does_more = true},
    {"npx bunx",
     {[FLAG] = "-y -q --yes --no --no-install --quiet", [CHANGES_MODE] = "-v --version"},
     .does_more = true},
    {"npm pnpm yarn bun bundle", {[FLAG] = "-y --yes --no"}, "exec x dlx", .does_more = true},
    {"uv poetry pipenv pdm hatch",
     {[TAKES_TEXT] = "-p --python --with --extra --group --package",
      [FLAG] = "-q --quiet --frozen --locked --no-sync --all-extras --dev --no-dev --active"},
     "run",
     .does_more = true},
};

/* They run commands in ways that are not followed. */
#define OPAQUE_WRAPPERS                                                                                      \
    "su runuser sg newgrp pkexec chroot unshare nsenter flock taskset chrt prlimit setarch strace ltrace "   \
    "watch parallel script screen tmux at batch entr unbuffer fakeroot xvfb-run systemd-run csh tcsh fish "  \
    "cross-env dotenv concurrently nodemon"

static bool is_certain(const Arguments *arguments) {
    return !arguments->hides_option && !arguments->spills.count && !arguments_find(arguments, UNLISTED);
}

Outcome run_inner(const Run *run, WordList words, Scope scope, const Word *input) {
    Outcome outcome = run_words(run->walker, NO_TEXT, words, scope, input);
    run->walker->output = NULL;
    return outcome;
}

static void wrap(const Run *run, const Wrapper *wrapper, Outcome *outcome) {
    Walker *walker = run->walker;
    Arguments arguments = arguments_read(run, wrapper->options, true);
    bool certain = is_certain(&arguments);
    WordList words = arguments.operands;
    Scope scope = run->scope;
    for (size_t i = 0; i < arguments.option_count; i++)
        if (arguments.options[i].kind == ENTERS_FOLDER)
            scope = scope_enter(walker, run->scope, &arguments.options[i].value, false);
    for (unsigned i = 0; i < wrapper->operands && words.count; i++, words = words_from(words, 1))
        certain &= !word_is_several(words.items);
    for (; wrapper->assigns && words.count && has_any_of(words.items[0].text, "=");
         words = words_from(words, 1))
        scope = assign_word(walker, scope, words.items);
    if (arguments_find(&arguments, CHANGES_MODE))
        return;
    if (certain && !words.count) {
        /* Given no command, npx starts a shell that reads its input. */
        if (wrapper->does_more)
            run_doubt(run, UNSEEN_COMMANDS);
        return;
    }
    if (!certain || text_starts_with(words.items[0].text, TEXT("-"))) {
        walker_refuse(walker, ODD_WRAPPER);
        return;
    }
    run_part(run)->needs_no_permission = !wrapper->does_more;
    Outcome inner = run_inner(run, words, scope, run->input);
    if (wrapper->in_shell)
        *outcome =
            outcome_of(scope_merge(walker, run->scope, scope_merge(walker, inner.success, inner.failure)));
}

WordList words_with(Walker *walker, WordList words, Text marker, const Word *value) {
    Word *replaced = arena_new(walker->arena, words.count * sizeof *replaced);
    for (size_t i = 0; i < words.count; i++) {
        Word word = words.items[i];
        walker_spend(walker, NODE_COST + word.text.size);
        const char *at = memmem(word.text.data, word.text.size, marker.data, marker.size);
        if (word.kind == WORD_EXACT && text_equal(word.text, marker)) {
            word = *value;
        } else if (at) {
            /* What find prints never starts with a hyphen. */
            Text start = {word.text.data, (size_t)(at - word.text.data)};
            word = word_unknown(NO_TEXT, word_is_several(&word));
            word.text = start.size || value->kind != WORD_FOUND ? start : TEXT(".");
        }
        replaced[i] = word;
        replaced[i].source = words.items[i].source;
    }
    return (WordList){replaced, words.count};
}

static WordList words_and(Walker *walker, WordList words, Word last) {
    Word *all = arena_new(walker->arena, (words.count + 1) * sizeof *all);
    memcpy(all, words.items, words.count * sizeof *all);
    all[words.count] = last;
    return (WordList){all, words.count + 1};
}

static void run_xargs(const Run *run) {
    static const OptionLists OPTIONS = {
        [TAKES_TEXT] = "-n -L -P -s -d -E --max-args --max-procs --max-chars --delimiter",
        [GIVES_SCRIPT] = "-I -J",
        [READS_FILE] = "-a --arg-file",
        [FLAG] = "-0 -r -t -p -x -o --null --no-run-if-empty --verbose --interactive --exit",
        [ATTACHES] = "-i -l -e --replace --max-lines --eof"};
    static const Word ECHO = {.text = {"echo", 4}, .source = {"echo", 4}};
    Arguments arguments = arguments_read(run, OPTIONS, true);
    bool reads_paths = run->input && run->input->kind == WORD_FOUND &&
                       !arguments_have(&arguments, "-a --arg-file -d --delimiter");
    Word items = reads_paths ? *run->input : word_unknown(NO_TEXT, true);
    items.source = TEXT("...");
    Text marker = NO_TEXT;
    bool certain = is_certain(&arguments);
    for (const Option *option = arguments.options; option < arguments.options + arguments.option_count;
         option++) {
        if (option->kind == READS_FILE)
            run_uses(run, &option->value, (FileUse){.access = ACCESS_READ});
        if (is_listed("-I -J -i --replace", option->name)) {
            marker = text_or(option->value.text, TEXT("{}"));
            certain &= option->value.kind == WORD_EXACT && marker.size;
        }
    }
    if (!certain) {
        walker_refuse(run->walker, ODD_WRAPPER);
        return;
    }
    /* These options undo -I, after which the items come last again. */
    bool appends = !marker.data || arguments_have(&arguments, "-n -L -l -J --max-args --max-lines");
    items.splits = reads_paths ? !arguments_have(&arguments, "-0 --null") : appends;
    WordList words = arguments.operands.count ? arguments.operands : (WordList){&ECHO, 1};
    if (marker.data)
        words = words_with(run->walker, words, marker, &items);
    run_part(run)->needs_no_permission = true;
    run_inner(run, appends ? words_and(run->walker, words, items) : words, run->scope, NULL);
}

bool is_script_file(const Word *word) {
    Text name = path_last_name(word->text);
    return word->kind == WORD_EXACT && !text_starts_with(word->text, TEXT("-")) && !text_is(name, "stdin") &&
           !has_only(name, DIGITS);
}

static void run_shell(const Run *run) {
    WordList rest = run->arguments;
    bool has_line = false, only_checks = false;
    for (WordList before = rest; rest.count; before = rest) {
        if (word_is(rest.items, "--norc --noprofile --login"))
            rest = words_from(rest, 1);
        else if (!take_shell_option(&rest, "celnuvx"))
            break;
        else if (before.items[0].text.data[0] == '+')
            walker_refuse(run->walker, ODD_WRAPPER);
        has_line |= before.items[0].text.data[1] != '-' && has_any_of(before.items[0].text, "c");
        only_checks |= text_is(before.items[0].text, "-n");
    }
    if (rest.count == 1 && word_is(rest.items, "--version --help"))
        return;
    if (has_line && rest.count && rest.items[0].kind == WORD_EXACT && rest.items[0].text.size &&
        !is_one_of(rest.items[0].text.data[0], "-+")) {
        run_part(run)->needs_no_permission = true;
        walk_line(run->walker, rest.items[0].text, (Scope){run->scope.folders});
        run->walker->output = NULL;
    } else if (!has_line && rest.count && (only_checks || is_script_file(rest.items))) {
        for (size_t i = 0; i < rest.count; i++)
            run_may_use(run, &rest.items[i], i && !only_checks ? ACCESS_BOTH : ACCESS_READ);
        if (!only_checks)
            run_script(run, rest);
    } else {
        walker_refuse(run->walker, UNSEEN_COMMANDS);
    }
}

bool run_wrapper(const Run *run, Outcome *outcome) {
    for (const Wrapper *wrapper = WRAPPERS; wrapper < WRAPPERS + COUNT_OF(WRAPPERS); wrapper++) {
        if (!is_listed(wrapper->names, run->program) ||
            (wrapper->subcommands &&
             !(run->arguments.count && word_is(run->arguments.items, wrapper->subcommands))))
            continue;
        Run own = *run;
        own.arguments = words_from(run->arguments, wrapper->subcommands != NULL);
        wrap(&own, wrapper, outcome);
        return true;
    }
    if (text_is(run->program, "xargs"))
        run_xargs(run);
    else if (is_listed("sh bash dash ash ksh zsh", run->program))
        run_shell(run);
    else if (is_listed(OPAQUE_WRAPPERS, run->program))
        run_doubt(run, "it starts other programs in a way that is not followed");
    else
        return false;
    return true;
}
