/*
 * The shell's own commands. Many take the name of a variable, and bash runs the substitutions in a name such
 * as 'a[$(command)]', so those are only followed with plain names.
 */
#include "broker/policy/shell/programs/options.h"

#define CHANGES_SHELL "it changes how the shell reads or runs later commands"
#define UNFOLLOWED                                                                                           \
    "trap alias declare typeset local readonly let shopt enable hash mapfile readarray getopts compgen "     \
    "complete bind fc history"
#define EVALUATES "it has a test or a format that can evaluate a variable"

static bool is_number(const Word *word) {
    return word->kind <= WORD_NUMBERED && word->text.size && has_only(word->text, DIGITS);
}

static Outcome change_folder(const Run *run) {
    static const OptionLists OPTIONS = {[FLAG] = "-L"};
    Arguments arguments = arguments_read(run, OPTIONS, true);
    Word folder = word_unknown(NO_TEXT, false);
    if (!arguments.operands.count && text_is(run->program, "cd"))
        folder = word_of_folder(run->walker->home);
    else if (arguments.operands.count == 1 && !text_is(run->program, "popd") &&
             !is_one_of(*text_copy(run->walker->arena, arguments.operands.items[0].text).data, "-+"))
        folder = arguments.operands.items[0];
    Scope entered = scope_enter(run->walker, run->scope, &folder, true);
    if (arguments_find(&arguments, UNLISTED))
        entered.folders = scope_in(run->walker, NO_TEXT).folders;
    return (Outcome){entered, run->scope};
}

static Scope forget(const Run *run, WordList names, Scope scope) {
    for (size_t i = 0; i < names.count; i++)
        scope = scope_assign(run->walker, scope,
                             names.items[i].kind == WORD_EXACT ? names.items[i].text : NO_TEXT, NULL);
    return scope;
}

static Scope read_variables(const Run *run) {
    static const OptionLists OPTIONS = {
        [TAKES_TEXT] = "-d -n -N -p -t -u", [GIVES_SCRIPT] = "-a", [FLAG] = "-r -s -v"};
    Arguments arguments = arguments_read(run, OPTIONS, true);
    Scope scope = scope_assign(run->walker, run->scope, TEXT("REPLY"), NULL);
    if (arguments.hides_option || arguments.spills.count || arguments_find(&arguments, UNLISTED))
        walker_refuse(run->walker, CHANGES_SHELL);
    for (size_t i = 0; i < arguments.option_count; i++)
        if (arguments.options[i].kind == GIVES_SCRIPT)
            scope = forget(run, (WordList){&arguments.options[i].value, 1}, scope);
    return forget(run, arguments.operands, scope);
}

Scope assign_word(Walker *walker, Scope scope, const Word *word) {
    size_t size = name_length(word->text);
    bool has_value = size < word->text.size && word->text.data[size] == '=' && !word_is_several(word);
    Word value = *word;
    value.text = text_from(word->text, size + has_value);
    bool is_certain = has_value && !has_any_of(value.text, "~");
    Text name = has_value ? (Text){word->text.data, size} : word->kind == WORD_EXACT ? word->text : NO_TEXT;
    return scope_assign(walker, scope, name, is_certain ? &value : NULL);
}

static Scope export_variables(const Run *run) {
    Scope scope = run->scope;
    /* With no names, it prints them all. */
    if (!run->arguments.count)
        run_uses_unknown(run, ACCESS_READ);
    for (size_t i = 0; i < run->arguments.count; i++)
        scope = assign_word(run->walker, scope, &run->arguments.items[i]);
    return scope;
}

bool take_shell_option(WordList *words, const char *letters) {
    const Word *word = words->items;
    if (word->kind != WORD_EXACT || word->text.size < 2 || !is_one_of(word->text.data[0], "-+"))
        return false;
    Text flags = text_from(word->text, 1);
    bool is_named = flags.data[flags.size - 1] == 'o';
    flags.size -= is_named;
    if (!has_only(flags, letters) ||
        (is_named && (words->count < 2 || !word_is(word + 1, "pipefail errexit nounset xtrace"))))
        return false;
    *words = words_from(*words, 1 + is_named);
    return true;
}

static void check_set(const Run *run) {
    WordList rest = run->arguments;
    if (!rest.count)
        run_uses_unknown(run, ACCESS_READ);
    while (rest.count && take_shell_option(&rest, "aeEuvx"))
        continue;
    if (rest.count && !word_is(rest.items, "--"))
        walker_refuse(run->walker, CHANGES_SHELL);
}

/* `test -v NAME` evaluates the name, so the word before one that could be such a name must be known. */
static void check_test(const Run *run) {
    const Word *words = run->arguments.items;
    for (size_t i = 0; i < run->arguments.count; i++) {
        bool is_plain = words[i].kind == WORD_EXACT && !has_any_of(words[i].text, "[");
        bool after_flag = i && (word_is(&words[i - 1], "-v -R") || word_may_be_option(&words[i - 1]) ||
                                words[i - 1].kind == WORD_GLOB);
        if (word_is_several(&words[i]) || (after_flag && !is_plain))
            walker_refuse(run->walker, EVALUATES);
    }
}

/*
 * Between [[ and ]] the operators are fixed as written, but those that compare numbers evaluate both sides.
 */
static void check_conditional(const Run *run) {
    const Word *words = run->arguments.items;
    size_t count = run->arguments.count;
    if (!count || !text_is(words[count - 1].source, "]]"))
        walker_refuse(run->walker, "it has syntax that is not followed");
    for (size_t i = 0; i + 1 < count; i++) {
        bool compares = word_is(&words[i], "-eq -ne -lt -le -gt -ge");
        bool on_numbers = i && is_number(&words[i - 1]) && is_number(&words[i + 1]);
        if (word_is(&words[i], "-v -R =~") || (compares && !on_numbers))
            walker_refuse(run->walker, EVALUATES);
    }
}

/* `printf -v NAME` and the format %n both assign. */
static void check_printf(const Run *run) {
    WordList words = words_from(run->arguments, run->arguments.count && word_is(run->arguments.items, "--"));
    if (!words.count)
        return;
    Text format = words.items[0].text;
    bool assigns = words.items[0].kind > WORD_NUMBERED
                       ? words.count > 1 || word_may_be_option(words.items) || word_is_several(words.items)
                       : text_starts_with(format, TEXT("-v"));
    for (size_t i = 0, in_conversion = 0; i < format.size; i++) {
        assigns |= in_conversion && format.data[i] == 'n';
        in_conversion =
            in_conversion ? is_one_of(format.data[i], DIGITS "#'-+ .*hjlLtz") : format.data[i] == '%';
    }
    if (assigns)
        walker_refuse(run->walker, EVALUATES);
}

/* A file that is sourced is a program like any other, but may also set any variable. */
static Scope source_file(const Run *run) {
    const Word *file = run->arguments.items;
    if (!run->arguments.count || !is_script_file(file)) {
        walker_refuse(run->walker, UNSEEN_COMMANDS);
        return run->scope;
    }
    run_uses(run, file, (FileUse){.access = ACCESS_READ});
    run_script(run, run->arguments);
    return (Scope){run->scope.folders};
}

/* False for a builtin that leaves the scope as it is, and for anything else. */
static bool change_scope(const Run *run, Outcome *outcome) {
    Text name = run->program;
    if (is_listed("cd pushd popd", name))
        *outcome = change_folder(run);
    else if (is_listed("read unset", name))
        *outcome = outcome_of(read_variables(run));
    else if (text_is(name, "export"))
        *outcome = outcome_of(export_variables(run));
    else if (is_listed("source .", name))
        *outcome = outcome_of(source_file(run));
    else if (text_is(name, "exit") &&
             (!run->arguments.count || (run->arguments.count == 1 && is_number(run->arguments.items))))
        *outcome = outcome_of((Scope){0});
    else
        return false;
    return true;
}

/* `jobs -x` runs a command, and `wait -p` sets a variable. */
static bool has_job_option(const Run *run) {
    const Word *first = run->arguments.items;
    if (!run->arguments.count ||
        (text_is(run->program, "jobs") && run->arguments.count == 1 && word_is(first, "-l -p")))
        return false;
    return word_may_be_option(first) || first->kind == WORD_GLOB || text_starts_with(first->text, TEXT("-"));
}

bool run_builtin(const Run *run, Outcome *outcome) {
    Text name = run->program;
    if (!has_any_of(run_part(run)->words[0].text, "/") && change_scope(run, outcome))
        return true;
    if (text_is(name, "eval"))
        walker_refuse(run->walker, UNSEEN_COMMANDS);
    else if (is_listed(UNFOLLOWED, name) || (is_listed("jobs wait", name) && has_job_option(run)))
        walker_refuse(run->walker, CHANGES_SHELL);
    else if (text_is(name, "set"))
        check_set(run);
    else if (is_listed("test [", name))
        check_test(run);
    else if (text_is(name, "[["))
        check_conditional(run);
    else if (text_is(name, "printf"))
        check_printf(run);
    else if (is_listed("break continue", name))
        run->walker->jumps = scope_merge(run->walker, run->walker->jumps, run->scope);
    else if (text_is(name, "pwd") && !run->arguments.count)
        run_prints(run,
                   word_of_folder(run->scope.folders.count == 1 ? run->scope.folders.items[0] : NO_TEXT));
    else
        return false;
    return true;
}
