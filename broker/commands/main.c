#include "broker/commands/commands.h"

static const Command *const COMMANDS[] = {
    &SERVE_COMMAND, &SQL_COMMAND, &VERIFY_COMMAND, &BACKUP_COMMAND, &MIGRATE_COMMAND, &POLICY_COMMAND, NULL,
};

static const Command ROOT = {
    .name = "callwarden",
    .summary = "The part of callwarden that holds the store and the policy engine",
    .subcommands = COMMANDS,
};

int main(int argc, char **argv) {
    return command_main(&ROOT, argc, argv);
}
