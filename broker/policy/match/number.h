/* Integers and floats compared exactly: converting either to the other would round the large ones. */
#pragma once

#include "proto/wire/value.h"

/* Negative, zero or positive, as strcmp() is. */
int number_compare(const Value *a, const Value *b);
/* Reads plain decimal text, such as -12 or 0.5. */
bool number_from_text(Text text, Value *number);
