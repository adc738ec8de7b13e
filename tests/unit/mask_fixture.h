/* In a case, what stands between « and » must be masked, and all else must stay as it is. */
#pragma once

#include "broker/audit/mask/errors.h"
#include "proto/wire/json.h"
#include "tests/support/checks.h"
#include "tests/support/scratch.h"
#include "tests/support/values.h"

#define DEFAULT_RULES (&(const MaskRules){0})

/* The case as it is sent, and as it must be stored. */
const char *case_sent(const char *marked);
const char *case_stored(const char *marked);
