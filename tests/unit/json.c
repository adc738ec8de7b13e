#include "tests/support/dice.h"
#include "tests/support/suite.h"
#include "tests/support/values.h"

#include <math.h>
#include <stdlib.h>

SUITE(json);

static const char *refusal(const char *json) {
    Value value;
    Fault fault;
    cr_assert_not(value_from_json(text_of(json), scratch_arena(), &value, &fault), "%s", json);
    return formatted("%s", fault.message);
}

Test(json, compact_text_comes_back_as_it_was) {
    const char *samples[] = {"null",
                             "[true,false,[],{}]",
                             "{\"b\":1,\"a\":{\"\":-2}}",
                             "[0.1,-12.5,1e+300,1e-07]",
                             "[9223372036854775807,-9223372036854775808]",
                             "\"é☃😀/\"",
                             "\"\\\"\\\\\\n\\r\\t\\u0000\\u001f\""};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_string(json_text(json_parsed(samples[i])), samples[i]);
}

Test(json, the_largest_integer_is_written_exactly) {
    Value largest = {.type = MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = UINT64_MAX};
    assert_string(json_text(&largest), "18446744073709551615");
}

Test(json, every_ascii_character_reads_back) {
    char all[128];
    for (size_t i = 0; i < sizeof all; i++)
        all[i] = (char)i;
    Value text = value_of_text((Text){all, sizeof all});
    cr_assert(value_equal(json_parsed(json_text(&text)), &text));
}

Test(json, every_float_reads_back) {
    Dice dice = dice_seeded(1);
    char room[NUMBER_TEXT_SIZE];
    for (int round = 0; round < 20000; round++) {
        double number;
        memcpy(&number, &(uint64_t){dice_next(&dice)}, sizeof number);
        require(!isfinite(number) || strtod(double_to_text(number, room).data, NULL) == number, "%a", number);
    }
    assert_text(double_to_text(0.1 + 0.2, room), "0.30000000000000004");
}

Test(json, what_two_readers_could_read_differently_is_refused) {
    assert_contains(refusal("{\"a\":1,\"\\u0061\":2}"), "duplicate");
    assert_contains(refusal("18446744073709551616"), "too big");
    assert_contains(refusal("{} x"), "at byte 4");
    const char *others[] = {"", "{'a':1}", "[1,]", "NaN", "1e999", "\"\xff\"", "\"\\ud800\""};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_contains(refusal(others[i]), "not valid JSON");
}

Test(json, a_bounded_writer_takes_the_limit_and_not_one_byte_more) {
    const char *samples[] = {"\"plain\"", "\"😀😀😀\"", "[1,[2,3],\"é\"]", "{\"key\":\"\\n\\n\"}"};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        for (size_t limit = 0; limit <= strlen(samples[i]); limit++) {
            CLEANUP(buffer_deinit) Buffer out = {0};
            buffer_add_text(&out, TEXT("before"));
            bool whole = value_to_json_within(&out, json_parsed(samples[i]), limit);
            cr_assert_eq(whole, limit == strlen(samples[i]), "%s within %zu", samples[i], limit);
            if (whole)
                assert_text(buffer_text(&out), formatted("before%s", samples[i]));
        }
}

Test(json, a_bounded_writer_gives_up_early) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    cr_assert_not(
        value_to_json_within(&out, json_value("['%s',%s0]", repeated("x", 9000), repeated("0,", 9000)), 100));
    cr_assert_lt(out.size, 200);
}
