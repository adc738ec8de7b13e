/* An amount is its number rounded up to a millionth, from text and from a float, and reads back the same. */
#include "proto/wire/amount.h"

#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>

static void check_amount(Amount amount, double number) {
    const double error = 0x1p-50;
    char room[NUMBER_TEXT_SIZE];
    Amount again;
    double millionths = number * AMOUNT_UNIT;
    MUST(amount >= 0 && amount <= AMOUNT_MAX && (amount > 0) >= (number > 0));
    MUST(amount >= millionths * (1 - error) && amount <= millionths * (1 + error) + 1);
    MUST(!amount_from_text(amount_to_text(amount, room), &again) && again == amount);
}

static void read_text(Text text, Arena *arena) {
    Amount amount;
    bool plain = matches("^[0-9]+(\\.[0-9]+)?$", text, arena);
    double number = plain ? strtod(text_copy(arena, text).data, NULL) : 0;
    if (amount_from_text(text, &amount)) {
        MUST(!plain || number >= 1e12);
        return;
    }
    MUST(plain);
    check_amount(amount, number);
    /* A double is too coarse for the last digits, so they are compared as integers. */
    char *point, six[] = "000000";
    Amount whole = strtoll(text_copy(arena, text).data, &point, 10);
    const char *decimals = point + (*point == '.'), *rest = decimals + strnlen(decimals, 6);
    memcpy(six, decimals, (size_t)(rest - decimals));
    MUST(amount == whole * AMOUNT_UNIT + strtoll(six, NULL, 10) + (rest[strspn(rest, "0")] != '\0'));
}

static void read_float(double number) {
    Amount amount;
    bool usable = !amount_from_value(&(Value){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = number}, &amount);
    MUST(usable == (number >= 0 && number <= 1e12));
    if (usable)
        check_amount(amount, number);
}

void fuzz(Text input, Arena *arena) {
    double number = NAN;
    if (input.size == sizeof number)
        memcpy(&number, input.data, sizeof number);
    read_float(number);
    read_text(input, arena);
}
