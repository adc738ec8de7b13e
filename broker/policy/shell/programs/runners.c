/* Package managers and build tools that run the project's own scripts, but can be told to run any program. */
#include "broker/policy/shell/programs/programs.h"

#define ANY_PROGRAM "it is given a command that can start any program"
/* Python's modules that take code from the command line or the input, as -c does. */
#define CODE_MODULES "timeit pdb code asyncio"
/* Those that are the same as a program which starts others. */
#define RUNNER_MODULES "uv poetry pipenv pdm hatch tox"

static bool has_operand(const Arguments *arguments, const char *names) {
    for (size_t i = 0; i < arguments->operands.count; i++)
        if (word_is(&arguments->operands.items[i], names))
            return true;
    return false;
}

/* The operands after the first `run`. */
static WordList after_run(WordList operands) {
    while (operands.count && !word_is(operands.items, "run run-script"))
        operands = words_from(operands, 1);
    return words_from(operands, 1);
}

/* The command's words from that operand on, options included. */
static WordList words_from_operand(const Run *run, const Word *operand) {
    WordList words = run->arguments;
    while (words.count && words.items[0].text.data != operand->text.data)
        words = words_from(words, 1);
    return words;
}

static void run_package_script(const Run *run, const Arguments *arguments) {
    /* `npm init NAME` is `npx create-NAME`. */
    if (arguments->operands.count > 1 && word_is(arguments->operands.items, "init create"))
        run_doubt(run, ANY_PROGRAM);
    WordList script = after_run(arguments->operands);
    if (!script.count)
        return;
    /* The script `env` is built in: it prints the environment, or starts the words after it. */
    if (word_is(script.items, "env"))
        run_doubt(run, ANY_PROGRAM);
    /* For these two, a name that is no script may be a program. */
    else if (is_listed("yarn bun", run->program) && script.items[0].kind == WORD_EXACT)
        run_script(run, words_from_operand(run, script.items));
}

static void run_module(const Run *run, const Arguments *arguments) {
    const Option *option = arguments_find(arguments, ATTACHES);
    const Word *module = arguments->operands.items;
    if (!option)
        return;
    if (option->value.text.data || !arguments->operands.count || module->kind != WORD_EXACT)
        run_doubt(run, "its module is not a word of its own");
    else if (word_is(module, CODE_MODULES))
        run_uses_unknown(run, ACCESS_BOTH);
    else if (word_is(module, RUNNER_MODULES))
        run_inner(run, arguments->operands, run->scope, run->input);
    else
        run_script(run, arguments->operands);
}

void note_started_programs(const Run *run, const Program *program, const Arguments *arguments) {
    if (is_listed("npm pnpm yarn bun", run->program))
        run_package_script(run, arguments);
    else if (program == program_named(TEXT("python")))
        run_module(run, arguments);
    else if ((text_is(run->program, "tox") && has_operand(arguments, "exec e")) ||
             (is_listed("mvn mvnw", run->program) && has_operand(arguments, "exec:exec")))
        run_doubt(run, ANY_PROGRAM);
}
