/* A tool's result, as the `value` of an `observe`. The proxy and the hook both report results this way. */
#pragma once

#include "proto/wire/pack.h"

/*
 * Adds `value` for a result that is given as JSON text. Of an MCP result or a list of its content blocks,
 * that is the structured content and the texts. False if it could add only a part of it.
 */
bool observation_add_value(Group *params, Text result, Arena *arena);
