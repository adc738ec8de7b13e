#include "proto/cli/help.h"

#include "proto/cli/settings.h"

static Text option_label(const Option *option, Arena *arena) {
    const char *placeholder = option->placeholder;
    return text_format(arena, "--%s%s%s", option->name, placeholder ? " " : "",
                       placeholder ? placeholder : "");
}

static void print_options(FILE *stream, const Invocation *invocation) {
    size_t width = 0;
    for (const Setting *setting = invocation->settings; setting->option; setting++) {
        size_t size = option_label(setting->option, invocation->arena).size;
        width = size > width ? size : width;
    }
    fputs("\nOptions:\n", stream);
    for (const Setting *setting = invocation->settings; setting->option; setting++)
        fprintf(stream, "  %-*s  %s\n", (int)width, option_label(setting->option, invocation->arena).data,
                setting->option->help);
}

static void print_subcommands(FILE *stream, const Command *const *subcommands) {
    if (subcommands[0]->name)
        fputs("\nCommands:\n", stream);
    for (; *subcommands; subcommands++) {
        if ((*subcommands)->name)
            fprintf(stream, "  %-10s  %s\n", (*subcommands)->name, (*subcommands)->summary);
        else
            fprintf(stream, "\n%s:\n", (*subcommands)->summary);
    }
}

void help_print(FILE *stream, const Invocation *invocation) {
    const Command *command = invocation->command;
    const char *operands = command->subcommands && !command->operands ? "COMMAND" : command->operands;
    fprintf(stream, "Usage: %s [OPTIONS]%s%s\n", invocation->name, operands ? " " : "",
            operands ? operands : "");
    if (command->summary)
        fprintf(stream, "\n%s.\n", command->summary);
    if (command->details)
        fprintf(stream, "\n%s\n", command->details);
    if (command->subcommands)
        print_subcommands(stream, command->subcommands);
    print_options(stream, invocation);
    if (command->subcommands)
        fprintf(stream, "\n'%s COMMAND --help' explains a command.\n", invocation->name);
}
