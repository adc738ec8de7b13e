#include "proto/cli/command.h"

#include "proto/cli/help.h"
#include "proto/cli/settings.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>

/* What getopt_long returns for an operand, and for the first of a command's options. */
enum {
    FOUND_OPERAND = 1,
    FOUND_OPTION = 256
};

/* The command line, less the names of the commands that have been found. */
typedef struct Words {
    char **items;
    int count;
} Words;

int usage_error(const Invocation *invocation, const char *format, ...) {
    char problem[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(problem, sizeof problem, format, values);
    va_end(values);
    print_error("%s", problem);
    fprintf(stderr, "Try '%s --help'.\n", invocation->name);
    return invocation->command->usage_status ? invocation->command->usage_status : EXIT_USAGE;
}

/* Where a command's name would stand: after any of the options that all commands have. */
static int name_position(Words words) {
    int at = 1;
    while (at < words.count && words.items[at][0] == '-') {
        Text word = text_of(words.items[at]);
        if (text_is(word, "--dir"))
            at += 2;
        else if (text_starts_with(word, TEXT("--dir=")) || text_is(word, "--json") || text_is(word, "--help"))
            at++;
        else
            break;
    }
    return at;
}

static const Command *subcommand_named(const Command *parent, const char *name) {
    for (const Command *const *command = parent->subcommands; command && *command; command++)
        if (text_is(text_of((*command)->name), name))
            return *command;
    return NULL;
}

static void find_command(Invocation *invocation, Words *words) {
    const Command *next;
    for (int at; (at = name_position(*words)) < words->count; words->count--) {
        if (!(next = subcommand_named(invocation->command, words->items[at])))
            return;
        invocation->command = next;
        invocation->name = text_format(invocation->arena, "%s %s", invocation->name, next->name).data;
        memmove(&words->items[at], &words->items[at + 1], (size_t)(words->count - at) * sizeof(char *));
    }
}

static const struct option *getopt_table(const Invocation *invocation) {
    size_t count = settings_count(invocation->settings);
    struct option *table = arena_new(invocation->arena, (count + 1) * sizeof *table);
    for (size_t i = 0; i < count; i++) {
        const Option *option = invocation->settings[i].option;
        int argument = option->kind == OPTION_FLAG ? no_argument : required_argument;
        table[i] = (struct option){option->name, argument, NULL, FOUND_OPTION + (int)i};
    }
    return table;
}

static bool accept_word(Invocation *invocation, int found, const char *word, Fault *fault) {
    if (found == FOUND_OPERAND) {
        invocation->operands[invocation->operand_count++] = optarg;
        return true;
    }
    if (found >= FOUND_OPTION)
        return setting_accept(&invocation->settings[found - FOUND_OPTION], optarg, invocation->arena, fault);
    if (found == ':')
        return FAIL(fault, FAULT_INVALID_PARAMS, "%s needs a value", word);
    if (optopt >= FOUND_OPTION)
        return FAIL(fault, FAULT_INVALID_PARAMS, "--%s takes no value",
                    invocation->settings[optopt - FOUND_OPTION].option->name);
    return FAIL(fault, FAULT_INVALID_PARAMS, "unknown option '%s'%s", word,
                invocation->command->takes_program ? "; the program to run goes after '--'" : "");
}

static bool parse_words(Invocation *invocation, Words words, Fault *fault) {
    const struct option *table = getopt_table(invocation);
    int help = FOUND_OPTION + (int)settings_count(invocation->settings) - 1;
    optind = 0;
    /* "-" yields operands in place, whatever POSIXLY_CORRECT says, and ":" leaves the messages to us. */
    for (int at = 1, found; (found = getopt_long(words.count, words.items, "-:h", table, NULL)) != -1;
         at = optind)
        if (!accept_word(invocation, found == 'h' ? help : found, words.items[at], fault))
            return false;
    if (invocation->command->takes_program)
        invocation->program = &words.items[optind];
    else
        while (optind < words.count)
            invocation->operands[invocation->operand_count++] = words.items[optind++];
    invocation->dir = option_text(invocation, "dir");
    invocation->json = option_given(invocation, "json");
    return true;
}

static int run_parsed(const Invocation *invocation) {
    const Command *command = invocation->command;
    if (command->subcommands && invocation->operand_count > command->max_operands)
        return usage_error(invocation, "unknown command '%s'", invocation->operands[0]);
    if (option_given(invocation, "help")) {
        help_print(stdout, invocation);
        return EXIT_DONE;
    }
    if (!command->run) {
        help_print(stderr, invocation);
        return EXIT_USAGE;
    }
    if (invocation->operand_count < command->min_operands || (invocation->program && !*invocation->program))
        return usage_error(invocation, "expected %s %s", invocation->name, command->operands);
    if (invocation->operand_count > command->max_operands)
        return usage_error(invocation, "unexpected argument '%s'",
                           invocation->operands[command->max_operands]);
    return command->run(invocation);
}

static int run_words(Invocation *invocation, Words words) {
    find_command(invocation, &words);
    const Command *command = invocation->command;
    if (command->unparsed)
        return command->run(invocation);
    invocation->settings = settings_new(command, invocation->arena);
    invocation->operands =
        arena_new(invocation->arena, ((size_t)words.count + command->max_operands) * sizeof(char *));
    Fault fault;
    if (!parse_words(invocation, words, &fault))
        return usage_error(invocation, "%s", fault.message);
    return run_parsed(invocation);
}

int command_main(const Command *root, int argc, char **argv) {
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    size_t size = ((size_t)argc + 1) * sizeof *argv;
    Words words = {memcpy(arena_new(&arena, size), argv, size), argc};
    Invocation invocation = {.command = root, .name = root->name, .argv = argv, .arena = &arena};
    int status = run_words(&invocation, words);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    print_error("cannot write the output: %s", strerror(errno));
    return status == EXIT_DONE ? EXIT_COULD_NOT_ASK : status;
}
