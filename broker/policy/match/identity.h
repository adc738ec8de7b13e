/* What an argument names, for `per: [args.PATH]`, in a form that is the same however the call spells it. */
#pragma once

#include "broker/policy/match/argument.h"
#include "proto/base/buffer.h"

/* Adds the value without its ASCII case and outer white space, and a number as the plainest decimal. */
void value_identity(Buffer *out, const Value *value);

/*
 * The identity of what the path leads to, in any ASCII case and across lists; empty if there is nothing.
 * False if it leads to several things.
 */
bool argument_identity(Buffer *out, const ArgumentPath *path, const Value *args);
