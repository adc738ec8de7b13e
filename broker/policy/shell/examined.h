/* One argument of a call, taken apart. */
#pragma once

#include "broker/policy/shell/judge.h"
#include "broker/policy/shell/reach.h"

struct Examined {
    const Value *value;
    FileArgument kind;
    Effects effects;
    bool has_reach;
    Reach reach;
    Examined *next;
};
