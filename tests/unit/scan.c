#include "proto/wire/scan.h"

#include "proto/wire/pack.h"
#include "tests/support/dice.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

SUITE(scan);

/* One whole value in each format that MessagePack has. */
#define BYTES(literal)                                                                                       \
    { literal, sizeof(literal) - 1 }
static const Text FORMATS[] = {
    BYTES("\x00"),
    BYTES("\x7f"),
    BYTES("\xe0"),
    BYTES("\xff"),
    BYTES("\xc0"),
    BYTES("\xc2"),
    BYTES("\xc3"),
    BYTES("\x80"),
    BYTES("\x81\x01\x02"),
    BYTES("\x90"),
    BYTES("\x92\x90\x91\x01"),
    BYTES("\xa0"),
    BYTES("\xa2xy"),
    BYTES("\xc4\x01x"),
    BYTES("\xc5\x00\x01x"),
    BYTES("\xc6\x00\x00\x00\x01x"),
    BYTES("\xc7\x01tx"),
    BYTES("\xc8\x00\x01tx"),
    BYTES("\xc9\x00\x00\x00\x01tx"),
    BYTES("\xcawxyz"),
    BYTES("\xcbstuvwxyz"),
    BYTES("\xccz"),
    BYTES("\xcdyz"),
    BYTES("\xcewxyz"),
    BYTES("\xcfstuvwxyz"),
    BYTES("\xd0z"),
    BYTES("\xd1yz"),
    BYTES("\xd2wxyz"),
    BYTES("\xd3stuvwxyz"),
    BYTES("\xd4tz"),
    BYTES("\xd5tyz"),
    BYTES("\xd6twxyz"),
    BYTES("\xd7tstuvwxyz"),
    BYTES("\xd8tklmnopqrstuvwxyz"),
    BYTES("\xd9\x01x"),
    BYTES("\xda\x00\x01x"),
    BYTES("\xdb\x00\x00\x00\x01x"),
    BYTES("\xdc\x00\x01\xc0"),
    BYTES("\xdd\x00\x00\x00\x01\xc0"),
    BYTES("\xde\x00\x01\xc0\xc0"),
    BYTES("\xdf\x00\x00\x00\x01\xc0\xc0"),
};

static ScanResult scanned(Text bytes) {
    return scan_message(&(Scan){0}, bytes, REQUEST_BOUNDS);
}

static void assert_found_byte_by_byte(Text stream, size_t size) {
    Scan scan = {0};
    for (size_t arrived = 0; arrived < size; arrived++)
        require(scan_message(&scan, (Text){stream.data, arrived}, REQUEST_BOUNDS) == SCAN_INCOMPLETE,
                "format %02x ended after %zu of %zu bytes", stream.data[0] & 0xff, arrived, size);
    cr_assert(scan_message(&scan, stream, REQUEST_BOUNDS) == SCAN_COMPLETE && scan.size == size);
}

Test(scan, finds_the_end_of_every_format) {
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        Value value;
        cr_assert(value_decode(FORMATS[i], scratch_arena(), &value), "sample %zu", i);
        assert_found_byte_by_byte(FORMATS[i], FORMATS[i].size);
    }
}

static void pack_random(Buffer *out, Dice *dice, unsigned depth) {
    if (depth == 0 || dice_one_in(dice, 3)) {
        buffer_add_text(out, dice_pick(dice, FORMATS));
        return;
    }
    size_t count = dice_below(dice, 4);
    bool map = dice_one_in(dice, 2);
    (map ? pack_map : pack_array)(out, count);
    for (size_t i = 0; i < (map ? 2 * count : count); i++)
        pack_random(out, dice, depth - 1);
}

Test(scan, stops_where_the_next_message_starts) {
    Dice dice = dice_seeded(1);
    for (int round = 0; round < 300; round++) {
        CLEANUP(buffer_deinit) Buffer stream = {0};
        pack_random(&stream, &dice, 5);
        size_t size = stream.size;
        pack_random(&stream, &dice, 2);
        assert_found_byte_by_byte(buffer_text(&stream), size);
    }
}

Test(scan, the_unused_byte_is_malformed_except_inside_a_string) {
    cr_assert_eq(scanned(TEXT("\xc1")), SCAN_MALFORMED);
    cr_assert_eq(scanned(TEXT("\x92\x01\xc1")), SCAN_MALFORMED);
    cr_assert_eq(scanned(TEXT("\xa1\xc1")), SCAN_COMPLETE);
}

Test(scan, size_is_judged_from_the_header) {
    cr_assert_eq(scanned(TEXT("\xdb\x00\xff\xff\xfb")), SCAN_INCOMPLETE);
    cr_assert_eq(scanned(TEXT("\xdb\x00\xff\xff\xfc")), SCAN_TOO_LONG);
    cr_assert_eq(scanned(TEXT("\xc9\xff\xff\xff\xff")), SCAN_TOO_LONG);
}

Test(scan, values_are_counted_from_the_header_with_keys_and_containers) {
    cr_assert_eq(scanned(TEXT("\xdd\x00\x01\x86\x9f")), SCAN_INCOMPLETE);
    cr_assert_eq(scanned(TEXT("\xdd\x00\x01\x86\xa0")), SCAN_TOO_MANY_VALUES);
    cr_assert_eq(scanned(TEXT("\xde\xc3\x4f")), SCAN_INCOMPLETE);
    cr_assert_eq(scanned(TEXT("\xde\xc3\x50")), SCAN_TOO_MANY_VALUES);
    cr_assert_eq(scanned(TEXT("\xdc\xc3\x50\xdc\xc3\x50")), SCAN_TOO_MANY_VALUES);
    cr_assert_eq(scanned(TEXT("\xdf\x80\x00\x00\x00")), SCAN_TOO_MANY_VALUES);
}

Test(scan, passes_exactly_the_depth_that_the_decoder_reads) {
    Value value;
    const char *innermost[] = {"\x90", "\x80", "\x91\x01"};
    for (size_t i = 0; i < COUNT_OF(innermost); i++) {
        Text deepest = text_of(formatted("%s%s", repeated("\x91", 31), innermost[i]));
        cr_assert_eq(scanned(deepest), SCAN_COMPLETE);
        cr_assert(value_decode(deepest, scratch_arena(), &value));
        cr_assert_eq(scanned(text_of(formatted("\x91%s", deepest.data))), SCAN_TOO_DEEP);
    }
}
