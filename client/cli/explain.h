/* How a dry run came to its decision. */
#pragma once

#include "proto/wire/value.h"

void print_explanation(const Value *explanation);
