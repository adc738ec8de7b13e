#include "client/notify/place.h"

#include "proto/base/file.h"
#include "proto/base/paths.h"
#include "proto/cli/terminal.h"
#include "proto/wire/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 4096
};

void place_advance(Place *place, Text approval_id, Millis opened_at) {
    snprintf(place->after, sizeof place->after, "%.*s", TEXT_ARGS(approval_id));
    place->opened_at = opened_at;
}

void place_rewind(Place *place) {
    if (place->opened_at > place->since)
        place->since = place->opened_at;
    place_advance(place, NO_TEXT, 0);
}

static bool write_place(const Place *place) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    buffer_format(&json, "{\"since\":%" PRId64 ",\"opened_at\":%" PRId64 ",\"after\":", place->since,
                  place->opened_at);
    text_to_json(&json, text_of(place->after));
    buffer_add_text(&json, TEXT("}\n"));
    return file_replace(place->path, buffer_text(&json));
}

void place_save(const Place *place) {
    if (!write_place(place))
        print_error("cannot write %s, so a restart will repeat messages: %s", place->path, strerror(errno));
}

static bool read_place(Place *place, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    Value saved;
    bool is_loaded = file_load(place->path, &json, MAX_FILE_BYTES);
    if (!is_loaded && errno == ENOENT)
        return false;
    if (!is_loaded || !value_from_json(buffer_text(&json), arena, &saved, &(Fault){0}) ||
        !value_is_number(value_get(&saved, "since"))) {
        print_error("%s cannot be read; starting with what is waiting", place->path);
        return false;
    }
    place->since = value_integer(value_get(&saved, "since"));
    place_advance(place, value_text(value_get(&saved, "after")),
                  value_integer(value_get(&saved, "opened_at")));
    return true;
}

static bool fail_in_folder(Fault *fault, const char *folder) {
    return FAIL(fault, FAULT_STORE_FAILED,
                "cannot keep its place in %s: %s; name another folder with --state", folder, strerror(errno));
}

bool place_open(Place *place, const char *folder, const char *name, Arena *arena, Fault *fault) {
    *place = (Place){.path = text_format(arena, "%s/%s.json", folder, name).data};
    const char *lock_path = text_format(arena, "%s/%s.lock", folder, name).data;
    int lock = path_make_parents(lock_path) ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (lock < 0)
        return fail_in_folder(fault, folder);
    /* One that was just killed may not have let go yet. */
    for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (tries == 20) {
            close(lock);
            return FAIL(fault, FAULT_STORE_FAILED, "another notifier is sending there: it holds %s",
                        lock_path);
        }
        usleep(100000);
    }
    if (read_place(place, arena))
        return true;
    place->is_new = true;
    place->since = clock_millis(CLOCK_REALTIME);
    return write_place(place) || fail_in_folder(fault, folder);
}
