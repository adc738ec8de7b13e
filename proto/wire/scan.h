/*
 * Finds the end of one MessagePack message and checks its bounds, from headers alone. msgpack-c allocates
 * for whatever a header claims, so it is shown only messages that have passed here.
 */
#pragma once

#include "proto/base/text.h"
#include "proto/wire/limits.h"

#include <stdint.h>

typedef struct Bounds {
    size_t bytes;
    size_t values;
} Bounds;

#define REQUEST_BOUNDS ((Bounds){MAX_MESSAGE_BYTES, MAX_MESSAGE_VALUES})
#define REPLY_BOUNDS ((Bounds){MAX_REPLY_BYTES, MAX_REPLY_VALUES})

typedef enum ScanResult {
    SCAN_COMPLETE,
    SCAN_INCOMPLETE,
    SCAN_MALFORMED,
    SCAN_TOO_LONG,
    SCAN_TOO_MANY_VALUES,
    SCAN_TOO_DEEP,
} ScanResult;

/* Zero it for each message. */
typedef struct Scan {
    size_t size;   /* bytes accounted for: the message's size once it is complete */
    size_t values; /* values that headers have announced, below the outermost */
    unsigned depth;
    uint32_t left[MAX_MESSAGE_DEPTH];
} Scan;

/* The input starts at the message. Call it again as that grows: nothing is read twice. */
ScanResult scan_message(Scan *scan, Text input, Bounds bounds);
/* For people: what is wrong with a request that gave this result. */
const char *scan_problem(ScanResult result);
