#include "proto/base/timestamp.h"

#include "tests/support/dice.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <stdlib.h>

SUITE(timestamp);

static Millis time_of(const char *text) {
    Millis time;
    return timestamp_from_text(text_of(text), &time) ? time : -1;
}

static Millis duration_of(const char *text) {
    Millis duration;
    return duration_from_text(text_of(text), &duration) ? duration : -1;
}

Test(timestamp, is_utc_whatever_the_zone) {
    setenv("TZ", "JST-9", true);
    tzset();
    char room[TIME_TEXT_SIZE];
    assert_text(timestamp_to_text(1769851800007, room), "2026-01-31T09:30:00.007Z");
    cr_assert_eq(time_of("2026-01-31T09:30:00.007Z"), 1769851800007);
    cr_assert_eq(time_of("2026-01-31T09:30:00Z"), 1769851800000);
    cr_assert_eq(time_of("2026-01-31"), 1769817600000);
}

Test(timestamp, what_is_no_time_is_refused) {
    const char *others[] = {"",
                            "now",
                            "2026-02-29",
                            "2026-13-01",
                            "1969-12-31",
                            "2026-1-31 ",
                            "2026-01-31T24:00:00Z",
                            "2026-01-31T09:30:00",
                            "2026-01-31 09:30:00Z",
                            "2026-01-31T09:30:00.-01Z",
                            "2026-01-31T09:30:00+0100"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_assert_eq(time_of(others[i]), -1, "%s", others[i]);
    cr_assert_gt(time_of("2028-02-29"), 0);
}

Test(timestamp, times_and_durations_read_back) {
    Dice dice = dice_seeded(1);
    char room[TIME_TEXT_SIZE];
    for (int round = 0; round < 5000; round++) {
        Millis span = (Millis)dice_below(&dice, MAX_DURATION);
        require(time_of(timestamp_to_text(span, room).data) == span, "%s", room);
        span -= span % 1000 * (round % 2);
        require(duration_of(duration_to_text(span, room).data) == span, "%s", room);
    }
}

Test(timestamp, durations_add_up_their_units) {
    char room[TIME_TEXT_SIZE];
    cr_assert_eq(duration_of("5ms"), 5);
    cr_assert_eq(duration_of("1h30m"), 5400000);
    cr_assert_eq(duration_of("1w1d1s"), 691201000);
    assert_text(duration_to_text(5400000, room), "90m");
    assert_text(duration_to_text(0, room), "0s");
}

Test(timestamp, a_duration_needs_a_unit_and_ends_at_a_hundred_years) {
    cr_assert_eq(duration_of("36500d"), MAX_DURATION);
    const char *others[] = {
        "36500d1ms", "36501d", "99999999999999999999w", "", "90", "h", "1h30", "1.5h", "-1s", "1y", "1M"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_assert_eq(duration_of(others[i]), -1, "%s", others[i]);
}

Test(timestamp, a_wait_reads_as_people_say_it) {
    const char *waits[][2] = {{"1ms", "1 second"},
                              {"90s", "90 seconds"},
                              {"91s", "about 2 minutes"},
                              {"59m40s", "about 1 hour"},
                              {"90m", "about 1 hour 30 minutes"},
                              {"86442s", "about 24 hours"},
                              {"51h10m", "about 2 days 3 hours"},
                              {"1w", "about 7 days"}};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        Millis wait;
        cr_assert(duration_from_text(text_of(waits[i][0]), &wait));
        assert_text(duration_in_words(wait, scratch_arena()), waits[i][1]);
    }
}
