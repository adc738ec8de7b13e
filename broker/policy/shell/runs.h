/* The patterns of the `runs` test, and whether one simple command matches them. */
#pragma once

#include "broker/policy/shell/effects.h"

/* Each word is a list of choices, written with | between. The first word is the program. */
typedef struct CommandPattern {
    const TextList *words;
    size_t count;
} CommandPattern;

typedef struct CommandPatterns {
    const CommandPattern *items;
    size_t count;
} CommandPatterns;

/* NULL, or what the text should have been. The pattern points into it. */
const char *command_pattern_parse(Text text, Arena *arena, CommandPattern *pattern);

/* The words are those of a part, and there is at least one. */
Truth command_matches(CommandPatterns patterns, const CommandPart *part, Side side, Work *work);
