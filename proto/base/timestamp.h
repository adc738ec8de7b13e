/* Times, in milliseconds since 1970, and spans of time, in milliseconds. */
#pragma once

#include "proto/base/text.h"

#include <stdint.h>
#include <time.h>

typedef int64_t Millis;

/* A hundred years: any time plus any span stays far from overflow. */
#define MAX_DURATION (INT64_C(36500) * 24 * 60 * 60 * 1000)

enum {
    TIME_TEXT_SIZE = 32
};

/* The time by CLOCK_REALTIME, or a reading of another clock. */
Millis clock_millis(clockid_t clock);
int64_t clock_micros(clockid_t clock);

/* 2026-01-31T09:30:00.000Z. Reading also takes it without the milliseconds, and a date alone. */
Text timestamp_to_text(Millis time, char room[static TIME_TEXT_SIZE]);
bool timestamp_from_text(Text text, Millis *time);

/* Whole numbers with the units ms, s, m, h, d and w, such as 90s or 1h30m; up to MAX_DURATION. */
bool duration_from_text(Text text, Millis *duration);
/* In the largest unit that keeps it exact. */
Text duration_to_text(Millis duration, char room[static TIME_TEXT_SIZE]);
/* As people say a wait: "40 seconds", "about 24 hours", "about 2 days 3 hours". */
Text duration_in_words(Millis duration, Arena *arena);
