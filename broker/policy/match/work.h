/*
 * The work that is left for judging one call. It is counted, not timed, so that a call gets the same answer
 * on any machine and in a replay. One unit is about the cost of looking at one byte.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    WORK_ON_NAMES = 4 << 20,
    WORK_ON_LABELS = 4 << 20,
    WORK_ON_ARGUMENTS = 18 << 20,
    /* Starting a comparison, or moving to another value. */
    WORK_STEP = 12,
};

typedef struct Work {
    size_t left;
} Work;

/* False, and nothing is spent, if that much is not left. */
static inline bool work_spend(Work *work, size_t units) {
    if (units > work->left)
        return false;
    work->left -= units;
    return true;
}

typedef enum Truth {
    TRUTH_NO,
    TRUTH_YES,
    TRUTH_UNCLEAR,
} Truth;

static inline Truth truth_of(bool fact) {
    return fact ? TRUTH_YES : TRUTH_NO;
}

/* Whether a match would restrict the call, as in `when`, or permit it, as in `unless`. */
typedef enum Side {
    SIDE_RESTRICTS,
    SIDE_PERMITS,
} Side;

/* Doubt goes against the call. */
static inline bool truth_holds(Truth truth, Side side) {
    return truth == TRUTH_UNCLEAR ? side == SIDE_RESTRICTS : truth == TRUTH_YES;
}
