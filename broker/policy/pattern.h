/* Patterns, in which `*` stands for any run of characters. Nothing matches an absent subject. */
#pragma once

#include "proto/text.h"

/* Doubt goes against the call: a pattern that restricts ignores ASCII case, and one that permits does not. */
bool pattern_restricts(Text pattern, Text subject);
bool pattern_permits(Text pattern, Text subject);

/* Whether any of them does. */
bool patterns_restrict(TextList patterns, Text subject);
bool patterns_permit(TextList patterns, Text subject);
