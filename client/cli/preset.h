/* The policy that `init --preset coding-agent` writes. */
#pragma once

#include "proto/cli/command.h"

/*
 * For the current folder, and a policy that will be at that path. Absent, after an error, if there is none.
 */
Text coding_agent_policy(const Invocation *invocation, const char *policy_path);
