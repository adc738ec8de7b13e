/* What --help prints. Private to this directory. */
#pragma once

#include "proto/cli/command.h"

#include <stdio.h>

void help_print(FILE *stream, const Invocation *invocation);
