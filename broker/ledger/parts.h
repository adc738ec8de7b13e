/* The parts of a call's commands, as a dry run, an approval and an audit row show them. */
#pragma once

#include "broker/ledger/check.h"

/* A list that may be stored. NULL if no rule took the call apart. */
const Value *ruling_parts(const Ruling *ruling, const MaskRules *rules, Arena *arena);
