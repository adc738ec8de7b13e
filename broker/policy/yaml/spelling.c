#include "broker/policy/yaml/spelling.h"

enum {
    MAX_WORD = 40,
    /* A typed word this long that starts a choice counts as one mistake away from it. */
    MIN_STEM = 4,
};

static unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

static bool alike(char a, char b) {
    return ascii_lower(a) == ascii_lower(b);
}

/* How many characters must be added, dropped, changed or swapped with the next. */
static unsigned distance(Text a, Text b) {
    unsigned table[MAX_WORD + 1][MAX_WORD + 1];
    for (unsigned i = 0; i <= a.size; i++) {
        for (unsigned j = 0; j <= b.size; j++) {
            unsigned best = i + j;
            if (i && j)
                best = least(least(table[i - 1][j], table[i][j - 1]) + 1,
                             table[i - 1][j - 1] + !alike(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && alike(a.data[i - 1], b.data[j - 2]) && alike(a.data[i - 2], b.data[j - 1]))
                best = least(best, table[i - 2][j - 2] + 1);
            table[i][j] = best;
        }
    }
    return table[a.size][b.size];
}

Text suggest_nearest(Text typed, TextList choices) {
    Text nearest = NO_TEXT;
    unsigned bar = (unsigned)typed.size / 4 + 2;
    for (size_t i = 0; typed.size <= MAX_WORD && i < choices.count; i++) {
        Text choice = choices.items[i];
        unsigned apart = choice.size <= MAX_WORD ? distance(typed, choice) : bar;
        if (apart > 2 && typed.size >= MIN_STEM && text_starts_with(choice, typed))
            apart = 1;
        if (apart < bar) {
            bar = apart;
            nearest = choice;
        }
    }
    return nearest;
}
