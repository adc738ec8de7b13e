/* An answer, an event or a failure, as callers see it. */
#pragma once

#include "client/c/values.h"
#include "proto/base/buffer.h"

struct callwarden_result {
    callwarden_outcome outcome;
    Value value;
    Arena *arena; /* for the C strings that callers ask for */
};

/* The bytes are a value that this library packed, and must outlive the result. */
callwarden_result result_of_packed(callwarden_outcome outcome, Text packed, Arena *arena);
/* What the result of a check means. */
callwarden_outcome decision_outcome(const Value *decision);
void failure_pack(Buffer *out, const char *code, const char *message);
