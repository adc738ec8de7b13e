#include "proto/wire/amount.h"

#include "proto/wire/pack.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char NEGATIVE[] = "is negative";
static const char TOO_LARGE[] = "is above 10^12";

static Amount millionths_of(Text fraction) {
    Amount sum = 0, place = AMOUNT_UNIT;
    for (size_t i = 0; i < fraction.size; i++) {
        place /= 10;
        if (!place && fraction.data[i] != '0')
            return sum + 1;
        sum += place * (fraction.data[i] - '0');
    }
    return sum;
}

const char *amount_from_text(Text text, Amount *amount) {
    if (text_starts_with(text, TEXT("-")) && text_count_digits(text, 1))
        return NEGATIVE;
    size_t whole = text_count_digits(text, 0);
    size_t decimals = whole < text.size && text.data[whole] == '.' ? text_count_digits(text, whole + 1) : 0;
    if (!whole || whole + (decimals ? 1 + decimals : 0) != text.size)
        return "is not a plain decimal number";

    Amount units = 0;
    for (size_t i = 0; i < whole; i++)
        if ((units = units * 10 + (text.data[i] - '0')) > AMOUNT_MAX / AMOUNT_UNIT)
            return TOO_LARGE;
    Amount sum = units * AMOUNT_UNIT + millionths_of((Text){text.data + text.size - decimals, decimals});
    if (sum > AMOUNT_MAX)
        return TOO_LARGE;
    *amount = sum;
    return NULL;
}

/* Below 0.0001 the shortest form has an exponent, and there are only a hundred amounts to try. */
static Amount tiny_amount(double number) {
    Amount amount = 0;
    while ((double)amount / AMOUNT_UNIT < number)
        amount++;
    return amount;
}

const char *amount_from_value(const Value *value, Amount *amount) {
    if (value_is(value, MSGPACK_OBJECT_STR))
        return amount_from_text(value_text(value), amount);
    double number = value_number(value);
    if (!value_is_number(value) || isnan(number))
        return "is not a number";
    if (number < 0)
        return NEGATIVE;
    if (number > (double)AMOUNT_MAX / AMOUNT_UNIT)
        return TOO_LARGE;

    char room[NUMBER_TEXT_SIZE];
    if (number == trunc(number))
        *amount = (Amount)number * AMOUNT_UNIT;
    else if (number < 0.0001)
        *amount = tiny_amount(number);
    else
        return amount_from_text(double_to_text(number, room), amount);
    return NULL;
}

Amount amount_add(Amount a, Amount b) {
    Amount sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

Text amount_to_text(Amount amount, char room[static NUMBER_TEXT_SIZE]) {
    size_t size = (size_t)snprintf(room, NUMBER_TEXT_SIZE, "%" PRId64 ".%06" PRId64, amount / AMOUNT_UNIT,
                                   amount % AMOUNT_UNIT);
    while (room[size - 1] == '0')
        size--;
    if (room[size - 1] == '.')
        size--;
    room[size] = '\0';
    return (Text){room, size};
}

void pack_amount(Buffer *out, Amount amount) {
    if (amount == NO_AMOUNT) {
        pack_nil(out);
    } else if (amount % AMOUNT_UNIT == 0) {
        pack_integer(out, amount / AMOUNT_UNIT);
    } else {
        char room[NUMBER_TEXT_SIZE];
        Text exact = amount_to_text(amount, room);
        /* A float keeps any decimal of that many digits. The point is not one of them. */
        if (exact.size - 1 <= DBL_DIG)
            pack_double(out, strtod(exact.data, NULL));
        else
            pack_text(out, exact);
    }
}
