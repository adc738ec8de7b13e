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

int64_t counter_used(const Counter *counter, Millis now) {
    int64_t used = 0;
    for (size_t i = 0; i < counter->count; i++)
        if (counter->charges[i].expires_at > now)
            used = amount_add(used, counter->charges[i].used);
    return used;
}

Millis counter_wait(const Counter *counter, int64_t cost, int64_t maximum, Millis now) {
    for (size_t i = 0; i < counter->count; i++) {
        Millis then = counter->charges[i].expires_at;
        if (then > now && then != FOR_EVER && amount_add(counter_used(counter, then), cost) <= maximum)
            return then - now;
    }
    return NO_NUMBER;
}
