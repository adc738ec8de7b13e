#include "proto/wire/pack.h"
#include "tests/support/suite.h"
#include "tests/support/values.h"

SUITE(value);

static Value *decoded(Text bytes) {
    Value *value = arena_new(scratch_arena(), sizeof *value);
    cr_assert(value_decode(bytes, scratch_arena(), value));
    return value;
}

static const Value *canonical(Value *value) {
    assert_string(value_canonicalize(value), NULL);
    return value;
}

static bool same(const char *a, const char *b) {
    return value_equal(canonical(json_value("%s", a)), canonical(json_value("%s", b)));
}

Test(value, key_order_and_the_form_of_a_number_do_not_matter) {
    cr_assert(same("{'a':1,'b':[{'y':2,'x':3}]}", "{'b':[{'x':3.0,'y':2e0}],'a':1}"));
    cr_assert(same("-5", "-5.0"));
    cr_assert(same("0", "-0.0"));
    cr_assert(same("''", "''"));
}

Test(value, the_width_of_an_encoding_does_not_matter) {
    Text fives[] = {TEXT("\xcc\x05"), TEXT("\xd1\x00\x05"), TEXT("\xd3\0\0\0\0\0\0\0\x05"),
                    TEXT("\xca\x40\xa0\0\0")};
    for (size_t i = 0; i < COUNT_OF(fives); i++)
        cr_assert(value_equal(canonical(decoded(fives[i])), json_value("5")), "form %zu", i);
    cr_assert(value_equal(canonical(decoded(TEXT("\xca\x3f\0\0\0"))), json_value("0.5")));
}

Test(value, everything_else_does) {
    const char *different[] = {"null",
                               "false",
                               "true",
                               "0",
                               "1",
                               "'1'",
                               "''",
                               "0.1",
                               "[]",
                               "{}",
                               "[null]",
                               "[1,2]",
                               "[2,1]",
                               "{'a':null}",
                               "{'A':null}",
                               "'a'",
                               "'a\\u0000'",
                               "9007199254740993",
                               "9007199254740992.0"};
    for (size_t i = 0; i < COUNT_OF(different); i++)
        for (size_t j = 0; j < COUNT_OF(different); j++)
            require(same(different[i], different[j]) == (i == j), "%s and %s", different[i], different[j]);
    cr_assert_not(value_equal(NULL, json_value("null")));
}

Test(value, a_float_becomes_an_integer_only_where_one_can_hold_it) {
    assert_string(json_text(canonical(json_value("-9223372036854775808.0"))), "-9223372036854775808");
    assert_string(json_text(canonical(json_value("18446744073709549568.0"))), "18446744073709549568");
    cr_assert(value_is(canonical(json_value("18446744073709551616.0")), MSGPACK_OBJECT_FLOAT64));
    cr_assert(value_is(canonical(json_value("-9223372036854777856.0")), MSGPACK_OBJECT_FLOAT64));
}

Test(value, what_json_lacks_is_named_at_any_depth) {
    assert_contains(value_canonicalize(decoded(TEXT("\x91\xca\x7f\xc0\0\0"))), "not finite");
    assert_contains(value_canonicalize(decoded(TEXT("\xcb\xff\xf0\0\0\0\0\0\0"))), "not finite");
    assert_contains(value_canonicalize(decoded(TEXT("\x81\xa1k\xa1\xff"))), "not UTF-8");
    assert_contains(value_canonicalize(decoded(TEXT("\x81\xa1\xff\x01"))), "not UTF-8");
    assert_contains(value_canonicalize(decoded(TEXT("\x91\x81\x01\x01"))), "not a string");
    assert_contains(value_canonicalize(decoded(TEXT("\x83\xa1k\x01\xa1j\x01\xa1k\x01"))), "repeated key");
    assert_contains(value_canonicalize(decoded(TEXT("\x92\x01\xc4\x00"))), "binary");
    assert_contains(value_canonicalize(decoded(TEXT("\xd4\x01\x01"))), "extension");
}

Test(value, nil_is_absent_to_get_and_present_to_find) {
    const Value *map = json_value("{'none':null,'empty':''}");
    cr_assert_null(value_get(map, "none"));
    cr_assert_not_null(value_find(map, TEXT("none")));
    assert_text(value_text(value_get(map, "empty")), "");
    assert_text(value_text(value_get(map, "other")), NULL);
    cr_assert_null(value_get(json_value("['none']"), "none"));
    cr_assert_null(value_at(json_value("[1]"), 1));
}

Test(value, an_integer_past_the_signed_range_saturates) {
    cr_assert_eq(value_integer(decoded(TEXT("\xcf\xff\xff\xff\xff\xff\xff\xff\xff"))), INT64_MAX);
}

Test(value, a_group_counts_its_members_and_leaves_out_absent_ones) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    Group map = group_begin_map(&out);
    group_string(&map, "absent", NULL);
    group_value(&map, "missing", NULL);
    group_bool(&map, "no", false);
    Group list = group_begin_array(group_key(&map, "list"));
    for (int i = 0; i < 300; i++)
        pack_integer(group_item(&list), -1);
    group_end(&list);
    group_end(&map);
    assert_string(json_text(decoded(buffer_text(&out))),
                  formatted("{\"no\":false,\"list\":[%s-1]}", repeated("-1,", 299)));
}
