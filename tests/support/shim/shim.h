/* Preloaded into a broker, in front of the calls that it, SQLite and libevent make. See machine.h. */
#pragma once

#include "tests/support/machine.h"

#define REPLACES __attribute__((visibility("default")))

extern Machine *machine;
