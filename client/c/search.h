/* Finds files by name below a folder that is too large for the broker to go through. */
#pragma once

#include "proto/wire/pack.h"

/* `names` has a slash after each. Adds "." and the paths found. False if there are too many to tell. */
bool search_below(const char *folder, Text names, size_t most, Group *paths);
