/* The subcommands that are written in this directory. */
#pragma once

#include "proto/cli/command.h"

extern const Command CHECK_COMMAND, RUN_COMMAND, OBSERVE_COMMAND;
extern const Command APPROVALS_COMMAND, APPROVE_COMMAND, REJECT_COMMAND;
extern const Command GRANT_COMMAND, GRANTS_COMMAND, REVOKE_COMMAND;
extern const Command AUDIT_COMMAND, METRICS_COMMAND, ERASE_COMMAND;
extern const Command INIT_COMMAND, STATUS_COMMAND, RELOAD_COMMAND, PAUSE_COMMAND, RESUME_COMMAND;
extern const Command AGENTS_COMMAND, LIMITS_COMMAND;
