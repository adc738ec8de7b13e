/* Prints the id and hash of the last event, which is what `verify --head` takes later. */
#pragma once

#include "broker/store/events.h"
#include "proto/cli/command.h"
#include "proto/wire/pack.h"

/* As a line for people. Nothing if there is no event yet. */
void head_print(const Link *head, Arena *arena);
/* Adds `head` to the map, ends it, and prints it as JSON. */
void head_print_json(const Link *head, Group *map, Arena *arena);
