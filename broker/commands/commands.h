/* The subcommands that need the store or the policy engine. `callwarden` hands them over. */
#pragma once

#include "proto/cli/command.h"

extern const Command SERVE_COMMAND;
