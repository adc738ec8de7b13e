/* What the tests of libcallwarden share. */
#pragma once

#include "client/c/values.h"
#include "tests/support/checks.h"

#define CLIENT(...) callwarden_new(CALLWARDEN_OPTIONS(.timeout_ms = PATIENCE_MS, __VA_ARGS__))

/* The context of hear(). */
typedef struct Heard {
    int count;
    callwarden_outcome outcome;
    const Value *value; /* the last one */
} Heard;

callwarden_callback hear;
/* Is the client's event loop until the count is reached. Returns the last value. */
const Value *hear_until(callwarden_client *client, const Heard *heard, int count);
/* One turn of that loop: it waits for the client's descriptor, or for this other one. True if that is ready.
 */
bool turn(callwarden_client *client, int other);

/* Through the public JSON. */
#define assert_last(client, outcome, ...) assert_like(last_with_outcome(client, outcome), __VA_ARGS__)
const Value *last_with_outcome(const callwarden_client *client, callwarden_outcome outcome);
