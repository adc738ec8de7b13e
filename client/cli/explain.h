/* How a dry run came to its decision. */
#pragma once

#include "proto/wire/value.h"

void print_explanation(const Value *explanation);
/* The simple commands of a command line. It takes NULL. */
void print_parts(const Value *parts);
