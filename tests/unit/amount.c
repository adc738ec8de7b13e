#include "proto/wire/amount.h"
#include "tests/support/suite.h"

SUITE(amount);

static Amount of_float(double number) {
    Amount amount = NO_AMOUNT;
    amount_from_value(&(Value){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = number}, &amount);
    return amount;
}

static Amount of_text(const char *text) {
    Amount amount = NO_AMOUNT;
    amount_from_text(text_of(text), &amount);
    return amount;
}

Test(amount, a_float_means_its_shortest_decimal) {
    cr_assert_eq(of_float(0.1), 100000);
    cr_assert_eq(of_float(1.1), 1100000);
    cr_assert_eq(of_float(999999999999.99), INT64_C(999999999999990000));
    for (Amount amount = 0; amount < 3000; amount++)
        cr_assert_eq(of_float((double)amount / 1e6), amount);
}

Test(amount, finer_than_a_millionth_rounds_up) {
    cr_assert_eq(of_float(1e-300), 1);
    cr_assert_eq(of_float(0.0000011), 2);
    cr_assert_eq(of_float(0.1 + 0.2), 300001);
    cr_assert_eq(of_text("1.00000000000000000001"), 1000001);
    cr_assert_eq(of_text("1.00000100000000000000"), 1000001);
}

Test(amount, the_range_ends_at_ten_to_the_twelfth) {
    cr_assert_eq(of_text("1000000000000"), AMOUNT_MAX);
    cr_assert_eq(of_text("1000000000000.0000001"), NO_AMOUNT);
    cr_assert_eq(of_text("99999999999999999999999"), NO_AMOUNT);
    cr_assert_eq(of_float(1e12 + 1), NO_AMOUNT);
    cr_assert_eq(of_float(-1e-9), NO_AMOUNT);
    cr_assert_eq(amount_add(INT64_MAX - 1, 2), INT64_MAX);
}

Test(amount, only_plain_decimal_text_is_a_number) {
    const char *odd[] = {"", "-1", "+1", "1e3", "5,000", " 5", "5 ", ".5", "5.", "1.2.3", "0x10", "NaN"};
    for (size_t i = 0; i < COUNT_OF(odd); i++)
        cr_assert_eq(of_text(odd[i]), NO_AMOUNT, "%s", odd[i]);
    cr_assert_eq(of_text("012.50"), 12500000);
}

Test(amount, reads_as_people_write_it) {
    char room[NUMBER_TEXT_SIZE];
    assert_text(amount_to_text(12500000, room), "12.5");
    assert_text(amount_to_text(100000000, room), "100");
    assert_text(amount_to_text(0, room), "0");
    assert_text(amount_to_text(1, room), "0.000001");
}
