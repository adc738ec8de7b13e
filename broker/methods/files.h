/* What a worker says of its files, and the answer that asks it for more. */
#pragma once

#include "broker/methods/params.h"
#include "broker/policy/match/files.h"
#include "proto/wire/pack.h"

/* Reads `cwd`, `home` and `files`. */
FileFacts file_facts_read(Params *params);
void look_pack(Group *result, MissingFacts missing);
