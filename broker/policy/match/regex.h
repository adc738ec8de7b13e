/* Regular expressions on a whole value, at a bounded cost. */
#pragma once

#include "broker/policy/match/work.h"
#include "proto/base/fault.h"

typedef struct Regex Regex;
/* Owns expressions, and the memory that they match in: one thread at a time may use them. */
typedef struct RegexSet RegexSet;

RegexSet *regex_set_new(void);
void regex_set_free(RegexSet *set);
/* NULL, and a fault that says what is wrong, unless it compiles. */
const Regex *regex_set_add(RegexSet *set, Text source, Fault *fault);

Truth regex_matches(const Regex *regex, Text subject, Work *work);
