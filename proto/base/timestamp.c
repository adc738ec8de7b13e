#include "proto/base/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

/* "ms" comes before "m", which is its prefix. */
static const struct {
    const char *name;
    Millis length;
} UNITS[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}, {"w", 604800000}};

int64_t clock_micros(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

Millis clock_millis(clockid_t clock) {
    return clock_micros(clock) / 1000;
}

Text timestamp_to_text(Millis time, char room[static TIME_TEXT_SIZE]) {
    struct tm parts;
    gmtime_r(&(time_t){time / 1000}, &parts);
    size_t size = strftime(room, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(room + size, TIME_TEXT_SIZE - size, ".%03dZ", (int)(time % 1000));
    return text_of(room);
}

bool timestamp_from_text(Text text, Millis *time) {
    char full[] = "0000-00-00T00:00:00.000Z", again[TIME_TEXT_SIZE];
    bool whole_seconds = text.size == strlen("0000-00-00T00:00:00Z") && text.data[text.size - 1] == 'Z';
    if (!whole_seconds && text.size != strlen("0000-00-00") && text.size != strlen(full))
        return false;
    memcpy(full, text.data, text.size - whole_seconds);

    struct tm parts = {0};
    const char *rest = strptime(full, "%Y-%m-%dT%H:%M:%S.", &parts);
    if (!rest)
        return false;
    *time = (Millis)timegm(&parts) * 1000 + strtol(rest, NULL, 10) % 1000;
    /* Writing it back catches what strptime lets through, such as the 31st of February. */
    return *time >= 0 && text_is(timestamp_to_text(*time, again), full);
}

/* Takes one number and its unit off the front; negative if there is none. */
static Millis take_span(Text *text) {
    Millis count = 0;
    size_t digits = 0;
    for (; digits < text->size && text->data[digits] >= '0' && text->data[digits] <= '9'; digits++)
        if ((count = count * 10 + (text->data[digits] - '0')) > MAX_DURATION)
            return -1;
    Text rest = {text->data + digits, text->size - digits};
    for (size_t i = 0; digits && i < COUNT_OF(UNITS); i++) {
        Text unit = text_of(UNITS[i].name);
        if (text_starts_with(rest, unit)) {
            *text = (Text){rest.data + unit.size, rest.size - unit.size};
            return count > MAX_DURATION / UNITS[i].length ? -1 : count * UNITS[i].length;
        }
    }
    return -1;
}

bool duration_from_text(Text text, Millis *duration) {
    Millis sum = 0;
    do {
        Millis span = text.size ? take_span(&text) : -1;
        if (span < 0 || (sum += span) > MAX_DURATION)
            return false;
    } while (text.size);
    *duration = sum;
    return true;
}

Text duration_to_text(Millis duration, char room[static TIME_TEXT_SIZE]) {
    size_t unit = duration ? COUNT_OF(UNITS) - 1 : 1;
    while (duration % UNITS[unit].length)
        unit--;
    snprintf(room, TIME_TEXT_SIZE, "%" PRId64 "%s", duration / UNITS[unit].length, UNITS[unit].name);
    return text_of(room);
}

static Text count_of(Millis count, const char *unit, Arena *arena) {
    return text_format(arena, "%" PRId64 " %s%s", count, unit, count == 1 ? "" : "s");
}

Text duration_in_words(Millis duration, Arena *arena) {
    const Millis second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
    if (duration <= 90 * second)
        return count_of((duration + second - 1) / second, "second", arena);
    Millis precision = duration < 3 * hour ? minute : hour;
    Millis rounded = (duration + precision / 2) / precision * precision;
    bool in_days = rounded >= 2 * day;
    Millis large = rounded / (in_days ? day : hour),
           small = in_days ? rounded % day / hour : rounded % hour / minute;
    Text first = count_of(large, in_days ? "day" : "hour", arena),
         rest = count_of(small, in_days ? "hour" : "minute", arena);
    return text_format(arena, "about %s%s%s", large ? first.data : "", large && small ? " " : "",
                       small ? rest.data : "");
}
