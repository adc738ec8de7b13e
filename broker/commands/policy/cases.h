/* The file of cases that `policy test` runs. */
#pragma once

#include "broker/commands/policy/stated_files.h"
#include "broker/ledger/check.h"

/* What a case expects. A field that is absent is not checked. */
typedef struct Expectation {
    Text decision;
    Text code;
    Text rule;
    Text tier;
    bool has_shadow;
    TextList shadow;
} Expectation;

typedef struct Case {
    unsigned line;
    Text name;      /* may be absent */
    Millis advance; /* before the call */
    int64_t times;  /* 0 if it makes no call */
    Check check;
    StatedFiles files;
    Expectation expected;
    Status answer;        /* the approver's, or STATUS_NONE */
    Amount spent;         /* or NO_AMOUNT */
    ValueReport observed; /* the call's result, or a step of its own; it may have no value */
} Case;

typedef struct Cases {
    const Case *items;
    size_t count;
} Cases;

/* On any error in the file, returns false with a fault that reads "FILE:LINE: cause". */
bool cases_load(const char *path, Arena *arena, Cases *cases, Fault *fault);
