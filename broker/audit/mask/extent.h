/* How much of a value that stands where a secret would can be masked without hiding what a call does. */
#pragma once

#include "proto/base/text.h"

/* What marks the value's end. The less certain that is, the sooner the mask stops. */
typedef enum Ending {
    ENDS_AS_DATA,   /* it is a whole argument, or in quotes, and no shell is seen that would read it again */
    ENDS_ENCLOSED,  /* it is a whole argument, or in quotes */
    ENDS_WITH_LINE, /* it has no quotes, and is the last thing on its line */
    ENDS_BARE,
} Ending;

typedef struct Span {
    size_t start, end;
} Span;

/* It may be empty. Takes linear time. */
Span secret_extent(Text value, Ending ending);
