/* Hands a simple command to the code that knows its program. */
#include "broker/policy/shell/walk/walker.h"

#define KEYWORDS "! { } if then elif else fi for while until do done case esac select function coproc in ]]"

bool is_system_program(Text path) {
    Text folder = {path.data, path.size - path_last_name(path).size};
    return !has_any_of(path, "/") ||
           is_listed("/bin/ /sbin/ /usr/bin/ /usr/sbin/ /usr/local/bin/ /opt/homebrew/bin/", folder);
}

static Text source_of(Walker *walker, WordList words) {
    CLEANUP(buffer_deinit) Buffer source = {0};
    for (size_t i = 0; i < words.count && walker_spend(walker, words.items[i].source.size); i++) {
        Text word = words.items[i].source;
        bool needs_quotes = !word.size || (has_any_of(word, " \t\n") && !has_any_of(word, "'\"\\$`"));
        buffer_format(&source, needs_quotes ? "%s'%.*s'" : "%s%.*s", i ? " " : "", TEXT_ARGS(word));
    }
    return (Text){walker_keep(walker, &source), source.size};
}

static void check_program(Walker *walker, const Word *program) {
    /* A name with a space is most likely a whole command line, in a list that is not one of words. */
    Text name = path_last_name(program->text);
    if (program->kind != WORD_EXACT)
        walker_refuse(walker, UNKNOWN_PROGRAM);
    else if (!name.size || has_any_of(name, " \t\n=;&|") || is_listed(KEYWORDS, program->text))
        walker_refuse(walker, "it has syntax that is not followed");
}

static Outcome dispatch(const Run *run) {
    Outcome outcome = outcome_of(run->scope);
    if (run_builtin(run, &outcome) || run_wrapper(run, &outcome))
        return outcome;
    if (text_is(run->program, "find"))
        run_find(run);
    else if (text_is(run->program, "git"))
        run_git(run);
    else
        run_program(run);
    return outcome;
}

void run_script(const Run *run, WordList words) {
    Run script = walker_add_part(run->walker, source_of(run->walker, words), words, run->scope);
    run_part(&script)->needs_no_permission = true;
}

Outcome run_words(Walker *walker, Text source, WordList words, Scope scope, const Word *input) {
    Run run = walker_add_part(walker, source.data ? source : source_of(walker, words), words, scope);
    walker->output = NULL;
    if (words.count)
        check_program(walker, &words.items[0]);
    if (walker->depth >= MAX_SHELL_DEPTH)
        walker_refuse(walker, TOO_MUCH);
    if (!words.count || !walker_spend(walker, 20 * NODE_COST))
        return outcome_of(scope);
    run.program = path_last_name(words.items[0].text);
    run.input = input;
    walker->depth++;
    Outcome outcome = dispatch(&run);
    walker->depth--;
    if (!is_system_program(words.items[0].text)) {
        run_part(&run)->needs_no_permission = false;
        walker->output = NULL;
    }
    return outcome;
}
