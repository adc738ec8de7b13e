#include "tests/support/dice.h"

#include "proto/base/paths.h"

#include <stdlib.h>

Dice dice_seeded(uint64_t seed) {
    const char *chosen = environment_value("CALLWARDEN_SEED");
    return (Dice){chosen ? strtoull(chosen, NULL, 10) : seed};
}

/* SplitMix64. */
uint64_t dice_next(Dice *dice) {
    uint64_t mixed = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

uint64_t dice_below(Dice *dice, uint64_t bound) {
    return dice_next(dice) % bound;
}

bool dice_one_in(Dice *dice, uint64_t odds) {
    return dice_below(dice, odds) == 0;
}
