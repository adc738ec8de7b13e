#include "tests/faults/faults.h"

#include "proto/base/paths.h"

#include <unistd.h>

enum {
    BLOCK = 4096
};

long quick_or_soak(long quick, long soak) {
    return text_is(text_of(environment_value("CALLWARDEN_SOAK")), "1") ? soak : quick;
}

void store_remove(const Daemon *daemon) {
    const char *suffixes[] = {"", "-wal", "-shm", "-journal"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        unlink(formatted("%s%s", daemon->database, suffixes[i]));
        unlink(formatted("%s%s" SYNCED_SUFFIX, daemon->database, suffixes[i]));
        unlink(formatted("%s%s" DIRTY_SUFFIX, daemon->database, suffixes[i]));
    }
}

void disk_fail(Daemon *daemon, long first, long count, int error) {
    Machine *machine = daemon->machine;
    machine->failures = 0;
    machine->error = error;
    machine->fail_from = machine->operations + first;
    machine->fail_to = machine->fail_from + count - 1;
}

void disk_heal(Daemon *daemon) {
    daemon->machine->fail_to = 0;
}

static Text content_of(const char *path) {
    return file_exists(path) ? file_read(path) : TEXT("");
}

static void lose_unsynced(const char *path, Dice *dice) {
    const char *synced_path = formatted("%s" SYNCED_SUFFIX, path);
    Text written = content_of(path), synced = content_of(synced_path);
    size_t size = dice && written.size > synced.size ? written.size : synced.size;
    char *left = memcpy(arena_new(scratch_arena(), size), synced.data, synced.size);
    uint64_t odds = dice ? 2 + dice_below(dice, 30) : 0;
    for (size_t at = 0; dice && at < written.size; at += BLOCK)
        if (!dice_one_in(dice, odds))
            memcpy(left + at, written.data + at, written.size - at < BLOCK ? written.size - at : BLOCK);
    file_write_bytes(path, (Text){left, size});
    file_write_bytes(synced_path, (Text){left, size});
    unlink(formatted("%s" DIRTY_SUFFIX, path));
}

void power_cut(const Daemon *daemon, Dice *dice) {
    require(!daemon->running && daemon->machine->keep_synced, "not ready for a power cut");
    lose_unsynced(daemon->database, dice);
    lose_unsynced(formatted("%s-wal", daemon->database), dice);
    unlink(formatted("%s-shm", daemon->database));
}
