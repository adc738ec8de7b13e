/* Amounts of money, or of anything else, exact to a millionth. */
#pragma once

#include "proto/wire/json.h"

/* In millionths. */
typedef int64_t Amount;

#define AMOUNT_UNIT INT64_C(1000000)
#define AMOUNT_MAX (AMOUNT_UNIT * AMOUNT_UNIT * AMOUNT_UNIT)
#define NO_AMOUNT INT64_C(-1)

/* Each returns NULL, or why it is no amount, as in "is negative". Finer than a millionth rounds up. */
const char *amount_from_text(Text plain_decimal, Amount *amount);
const char *amount_from_value(const Value *number_or_text, Amount *amount);

/* Saturates. */
Amount amount_add(Amount a, Amount b);

/* As people write it: 12.5. */
Text amount_to_text(Amount amount, char room[static NUMBER_TEXT_SIZE]);
/* An integer if it is whole, else a float, or text if a float would round it. Nil for NO_AMOUNT. */
void pack_amount(Buffer *out, Amount amount);
