/* callwarden ui: the approval console. */
#pragma once

#include "proto/cli/command.h"

extern const Command UI_COMMAND;
