/* The names by which the broker knows a server's tools. */
#pragma once

#include "proto/wire/pack.h"

typedef struct ToolNames {
    Text prefix;
    Buffer padded; /* the listed names that start or end with a space, each with a NUL after it */
} ToolNames;

void tool_names_deinit(ToolNames *names);
/* Call it for each name that the server lists. */
void tool_names_learn(ToolNames *names, Text name);
/*
 * Adds `tool` to a check: the prefix, and the name with _ for each space. With a prefix, `alias` is the rest.
 */
void tool_names_add(const ToolNames *names, Text name, Group *params);
