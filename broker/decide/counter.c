#include "broker/decide/counter.h"

enum {
    SLICES = 60
};

Millis window_slice(Millis window) {
    return window < SLICES ? 1 : window / SLICES;
}

Millis charge_expiry(Millis window, Millis now) {
    if (!window)
        return FOR_EVER;
    Millis slice = window_slice(window);
    return (now / slice + 1) * slice + window;
}

Millis oldest_counted(Millis window, Millis now) {
    return now - window - window_slice(window);
}

Text charge_currency(Text currency, int64_t cost, Arena *arena) {
    if (!currency.data)
        return cost ? TEXT("") : NO_TEXT;
    char *upper = arena_new(arena, currency.size + 1);
    for (size_t i = 0; i < currency.size; i++)
        upper[i] = (char)(currency.data[i] >= 'a' && currency.data[i] <= 'z' ? currency.data[i] - ('a' - 'A')
                                                                             : currency.data[i]);
    return (Text){upper, currency.size};
}

int64_t counter_sum(const Counter *counter, Millis now) {
    int64_t sum = 0;
    for (size_t i = 0; counter && i < counter->count; i++)
        if (counter->charges[i].expires_at > now)
            sum = amount_add(sum, counter->charges[i].used);
    return sum;
}

Text counter_currency(const Counter *counter, Millis now) {
    for (size_t i = counter->count; i-- > 0;)
        if (counter->charges[i].expires_at > now && counter->charges[i].currency.data)
            return counter->charges[i].currency;
    return NO_TEXT;
}

int64_t counter_used(const Counter *counter, Millis now) {
    return amount_add(counter_sum(counter, now), counter_sum(counter->hidden, now));
}

int64_t counter_maximum(const Counter *counter, int64_t maximum, Millis now) {
    return amount_add(maximum, counter_sum(counter->raises, now));
}

Millis counter_wait(const Counter *counter, int64_t cost, int64_t maximum, Millis now) {
    Millis soonest = FOR_EVER;
    for (const Counter *part = counter; part; part = part == counter ? counter->hidden : NULL)
        for (size_t i = 0; i < part->count; i++) {
            Millis then = part->charges[i].expires_at;
            if (then <= now || then >= soonest)
                continue;
            int64_t room = counter_maximum(counter, maximum, then);
            if (room && amount_add(counter_used(counter, then), cost) <= room)
                soonest = then;
        }
    return soonest == FOR_EVER ? NO_NUMBER : soonest - now;
}
