#include "proto/base/paths.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *environment_value(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void path_add_home(Buffer *path) {
    struct passwd entry, *user = NULL;
    char room[4096];
    const char *home = environment_value("HOME");
    if (!home && getpwuid_r(geteuid(), &entry, room, sizeof room, &user) == 0 && user)
        home = user->pw_dir;
    buffer_add_text(path, text_of(home));
}

void path_add_default_dir(Buffer *path) {
    const char *state_home = environment_value("XDG_STATE_HOME");
    if (state_home) {
        buffer_format(path, "%s/callwarden", state_home);
    } else {
        path_add_home(path);
        buffer_format(path, "/.local/state/callwarden");
    }
}

char *path_in_dir(const char *dir, const char *name) {
    CLEANUP(buffer_deinit) Buffer path = {0};
    if (dir || (dir = environment_value("CALLWARDEN_DIR")))
        buffer_format(&path, "%s", dir);
    else
        path_add_default_dir(&path);
    if (name)
        buffer_format(&path, "/%s", name);
    return text_duplicate(buffer_text(&path));
}

bool path_make_parents(const char *path) {
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        CLEANUP(memory_release) char *parent = text_duplicate((Text){path, (size_t)(slash - path)});
        if (mkdir(parent, 0700) < 0 && errno != EEXIST)
            return false;
    }
    return true;
}
