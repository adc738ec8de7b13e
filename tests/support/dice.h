/* Random numbers that repeat. A test names its seed, and $CALLWARDEN_SEED replaces it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Dice {
    uint64_t state;
} Dice;

Dice dice_seeded(uint64_t seed);
uint64_t dice_next(Dice *dice);
/* From 0 to bound - 1. */
uint64_t dice_below(Dice *dice, uint64_t bound);
bool dice_one_in(Dice *dice, uint64_t odds);

#define dice_pick(dice, array) ((array)[dice_below(dice, sizeof(array) / sizeof((array)[0]))])
