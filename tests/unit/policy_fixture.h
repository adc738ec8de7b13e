/* Policies and calls for the tests of broker/policy/. */
#pragma once

#include "broker/policy/policy.h"
#include "tests/support/suite.h"
#include "tests/support/values.h"

/* It must load, under the name "p". It lasts until the next one. */
const Policy *policy_of(const char *format, ...) PRINTF_LIKE(1, 2);
/* Why the file does not load. */
const char *policy_error(Text source);

/* The arguments are written as for json_value(), or are NULL. */
Call call_of(const char *tool, const char *args);
/* The names of the rules and limits that apply, with spaces between. */
const char *clauses_met(const Policy *policy, Call call);
const char *joined_texts(TextList texts, const char *between);
