#pragma once

#include "proto/cli/command.h"

extern const Command HOOK_COMMAND;
