#pragma once

#include "proto/cli/command.h"

extern const Command MCP_COMMAND;
