/* Patterns, in which `*` stands for any run of characters. Nothing matches an absent subject. */
#pragma once

#include "broker/policy/match/work.h"
#include "proto/base/text.h"

/* Doubt goes against the call: a pattern that restricts ignores ASCII case, and one that permits does not. */
bool pattern_restricts(Text pattern, Text subject);
bool pattern_permits(Text pattern, Text subject);

/* Whether any of them does. */
bool patterns_restrict(TextList patterns, Text subject);
bool patterns_permit(TextList patterns, Text subject);

/* The same for either side, and unclear once the work is used up. */
Truth patterns_match(TextList patterns, Text subject, Side side, Work *work);
/*
 * A resource with a `..` segment could name anything. So it matches every restricting pattern, and no
 * permitting pattern that has a `*`.
 */
Truth patterns_match_resource(TextList patterns, Text resource, Side side, Work *work);

bool pattern_is_literal(Text pattern);
/* Whether the part is in the text, in any ASCII case. Like all of these, it takes linear time. */
bool text_contains_folded(Text text, Text part);
/* The work that text_contains_folded() takes. */
size_t search_cost(Text text, Text part);
