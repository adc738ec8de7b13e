#include "proto/base/buffer.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

SUITE(text);

Test(text, absent_is_not_empty) {
    cr_assert_not(text_equal(NO_TEXT, TEXT("")));
    cr_assert_not(text_equal_folded(TEXT(""), NO_TEXT));
    cr_assert(text_equal(NO_TEXT, NO_TEXT));
    assert_text(text_copy(scratch_arena(), NO_TEXT), NULL);
    assert_text(text_or(TEXT(""), TEXT("other")), "");
}

Test(text, a_nul_is_a_byte_like_any_other) {
    cr_assert_not(text_is(TEXT("rm\0x"), "rm"));
    cr_assert_lt(text_compare(TEXT("a\0a"), TEXT("a\0b")), 0);
    cr_assert_lt(text_compare(TEXT("a"), TEXT("a\0")), 0);
    cr_assert_gt(text_compare(TEXT("é"), TEXT("z")), 0);
}

Test(text, only_ascii_letters_fold) {
    cr_assert(text_equal_folded(TEXT("Send_Email"), TEXT("sEND_eMAIL")));
    cr_assert_not(text_equal_folded(TEXT("É"), TEXT("é")));
    cr_assert_not(text_equal_folded(TEXT("@["), TEXT("`{")));
    assert_text(text_lower(scratch_arena(), TEXT("@AZ[É")), "@az[É");
}

/* At each offset, because runs of ASCII are read a word at a time. */
static void assert_utf8(const char *character, bool valid) {
    for (size_t before = 0; before < 10; before++)
        for (size_t after = 0; after < 10; after++)
            require(text_is_utf8(text_of(formatted("%s%s%s", repeated("x", before), character,
                                                   repeated("x", after)))) == valid,
                    "%02x after %zu bytes", character[0] & 0xff, before);
}

Test(text, utf8_is_checked_to_the_edges_of_each_range) {
    const char *valid[] = {"\x7f",         "\xc2\x80",         "\xdf\xbf",
                           "\xe0\xa0\x80", "\xed\x9f\xbf",     "\xee\x80\x80",
                           "\xef\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
    const char *invalid[] = {"\x80",
                             "\xc1\xbf",
                             "\xc2",
                             "\xe0\x9f\xbf",
                             "\xe2\x98",
                             "\xed\xa0\x80",
                             "\xed\xbf\xbf",
                             "\xf0\x8f\xbf\xbf",
                             "\xf4\x90\x80\x80",
                             "\xf8\x88\x80\x80\x80",
                             "\xff"};
    for (size_t i = 0; i < COUNT_OF(valid); i++)
        assert_utf8(valid[i], true);
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_utf8(invalid[i], false);
}

Test(text, a_cut_never_ends_inside_a_character) {
    const char *expected[] = {"", "a", "a", "aé", "aé", "aé", "aé", "aé😀", "aé😀"};
    for (size_t size = 0; size < COUNT_OF(expected); size++)
        assert_text(text_cut(TEXT("aé😀"), size), expected[size]);
}

Test(text, a_buffer_keeps_its_bytes_as_it_grows_and_is_consumed) {
    CLEANUP(buffer_deinit) Buffer buffer = {0};
    assert_string(buffer_string(&buffer), "");
    for (int i = 0; i < 1000; i++)
        buffer_format(&buffer, "%03d,", i);
    buffer_consume(&buffer, 4 * 998);
    assert_string(buffer_string(&buffer), "998,999,");
}
