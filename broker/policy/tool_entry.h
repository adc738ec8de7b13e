/* What the `tools` section of a policy says about one tool. */
#pragma once

#include "broker/policy/match/condition.h"
#include "broker/policy/shell/judge.h"

typedef struct ToolEntry {
    Text pattern;
    unsigned line;
    ArgumentPath amount_arg;
    ArgumentPath currency_arg;
    Text currency;
    Text data_class;
    Stated irreversible;
    TextList leaves;
    TextList ignore_args;
    ArgumentPath file_arguments[FILE_ARGUMENT_COUNT];
} ToolEntry;

/* The `tools` entries that match a name or its alias (which may be absent), as one. */
ToolEntry policy_tool_entry(const Policy *policy, Text tool, Text alias, Arena *arena);
bool policy_has_tool_entries(const Policy *policy);
