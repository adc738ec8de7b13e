/*
 * While the wall clock is behind the store's time, time goes on at the pace of the machine's uptime, since
 * otherwise nothing would expire. The store keeps a note of how far ahead of both clocks its time is, so that
 * a broker which starts can tell how much has passed while none was running.
 */
#include "broker/ledger/ledger.h"
#include "broker/store/shared.h"
#include "proto/base/system.h"

#include <stdlib.h>

enum {
    /* Less than this is the delay of reading a clock, and no change to it. */
    NOISE_MS = 1000,
};

/* As in the `clock` view. */
#define LONGEST_DOUBTFUL_LEAD (INT64_C(30) * 24 * 60 * 60 * 1000)

static Millis latest_of(Millis a, Millis b) {
    return a > b ? a : b;
}

/* Empty if the system hides it. */
static Text boot_id(Arena *arena) {
    CLEANUP(buffer_deinit) Buffer id = {0};
    return system_boot_id(&id) ? text_copy(arena, buffer_text(&id)) : TEXT("");
}

Millis ledger_clock(const Ledger *ledger) {
    return system_uptime() + ledger->clock.offset;
}

/*
 * A wall clock that has passed the last event was either put right, or has run for that long. Uptime tells
 * which, within one boot. But the hosts of a shared store may be clones of one running machine, with one boot
 * id, so there uptime is asked only when the wall clock is plainly wrong.
 */
static Millis time_at_start(Ledger *ledger, Millis wall, Millis uptime) {
    Clock *clock = &ledger->clock;
    Text boot = boot_id(&ledger->arena);
    clock->is_saved = store_load_clock(ledger->store, boot, &clock->saved);
    bool is_behind = wall + NOISE_MS < ledger->head.time;
    bool knows_uptime = clock->is_saved && boot.size && (is_behind || !store_is_shared(ledger->store));
    bool was_put_right = !is_behind && (knows_uptime || clock->saved.ahead_by > LONGEST_DOUBTFUL_LEAD);
    Millis time = was_put_right ? wall : wall + clock->saved.ahead_by;
    return knows_uptime ? latest_of(time, uptime + clock->saved.uptime_offset) : time;
}

static void save_if_changed(Ledger *ledger, Millis wall) {
    Clock *clock = &ledger->clock;
    ClockNote note = {clock->offset, ledger->now - wall < NOISE_MS ? 0 : ledger->now - wall};
    if (clock->is_saved && llabs(note.uptime_offset - clock->saved.uptime_offset) < NOISE_MS &&
        llabs(note.ahead_by - clock->saved.ahead_by) < NOISE_MS)
        return;
    store_save_clock(ledger->store, boot_id(&ledger->arena), ledger->now, &note);
    *clock = (Clock){true, clock->offset, note, true, ledger->batch};
    ledger->must_sync = true;
}

void ledger_read_clock(Ledger *ledger, Millis wall) {
    Clock *clock = &ledger->clock;
    Millis uptime = system_uptime();
    Millis time = clock->is_running ? uptime + clock->offset : time_at_start(ledger, wall, uptime);
    ledger->now = latest_of(time, latest_of(wall, ledger->head.time));
    clock->offset = ledger->now - uptime;
    if (store_fault(ledger->store))
        return;
    clock->is_running = true;
    save_if_changed(ledger, wall);
}
