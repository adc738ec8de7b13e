/* The subcommands that need the store or the policy engine. `callwarden` hands them over. */
#pragma once

#include "proto/cli/command.h"

extern const Command SERVE_COMMAND;
extern const Command SQL_COMMAND;
extern const Command VERIFY_COMMAND;
extern const Command BACKUP_COMMAND;
extern const Command MIGRATE_COMMAND;
extern const Command POLICY_COMMAND;
