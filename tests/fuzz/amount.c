/* An amount is its number rounded up to a millionth, from text and from a float, and reads back the same. */
#include "proto/wire/amount.h"

#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>

static void check_amount(Amount amount, long double number, long double error) {
    char room[NUMBER_TEXT_SIZE];
    Amount again;
    long double millionths = number * AMOUNT_UNIT;
    MUST(amount >= 0 && amount <= AMOUNT_MAX && (amount > 0) >= (number > 0));
    MUST(amount >= millionths * (1 - error) && amount <= millionths * (1 + error) + 1);
    MUST(!amount_from_text(amount_to_text(amount, room), &again) && again == amount);
}

static void read_text(Text text, Arena *arena) {
    Amount amount;
    bool plain = matches("^[0-9]+(\\.[0-9]+)?$", text, arena);
    long double number = plain ? strtold(text_copy(arena, text).data, NULL) : 0;
    if (amount_from_text(text, &amount)) {
        MUST(!plain || number >= 1e12L);
        return;
    }
    MUST(plain);
    check_amount(amount, number, 0x1p-62L);
}

static void read_float(double number) {
    Amount amount;
    bool usable = !amount_from_value(&(Value){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = number}, &amount);
    MUST(usable == (number >= 0 && number <= 1e12));
    if (usable)
        check_amount(amount, number, 0x1p-52L);
}

void fuzz(Text input, Arena *arena) {
    double number = NAN;
    if (input.size == sizeof number)
        memcpy(&number, input.data, sizeof number);
    read_float(number);
    read_text(input, arena);
}
