#include "client/hook/notes.h"

#include "proto/base/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    KEPT_SECONDS = 7 * 24 * 60 * 60
};

/* Not in the broker's directory, which may belong to another OS user. */
static void add_folder(Buffer *path) {
    path_add_default_dir(path);
    buffer_format(path, "/hook");
}

const char *note_key(const char *kind, TextList parts, Arena *arena) {
    uint64_t hash = TEXT_HASH_START;
    for (size_t i = 0; i < parts.count; i++)
        hash = text_hash(text_hash(hash, parts.items[i]), TEXT("\0"));
    CLEANUP(buffer_deinit) Buffer folder = {0};
    add_folder(&folder);
    return text_format(arena, "%s/%s-%016" PRIx64, buffer_string(&folder), kind, hash).data;
}

static const char *slot_path(const char *key, int slot, char room[static PATH_MAX]) {
    snprintf(room, PATH_MAX, "%s.%d", key, slot);
    return room;
}

static bool make_link(const char *path, const char *text) {
    return symlink(text, path) == 0 ||
           (errno == ENOENT && path_make_parents(path) && symlink(text, path) == 0);
}

bool note_replace(const char *key, int slot, const char *text) {
    char path[PATH_MAX], draft[PATH_MAX];
    unlink(slot_path(key, -getpid(), draft));
    return make_link(draft, text) && rename(draft, slot_path(key, slot, path)) == 0;
}

bool note_add(const char *key, const char *text) {
    char path[PATH_MAX];
    for (int slot = 0; slot < NOTE_SLOTS; slot++) {
        if (make_link(slot_path(key, slot, path), text))
            return true;
        if (errno != EEXIST)
            return false;
    }
    return note_replace(key, NOTE_SLOTS - 1, text);
}

const char *note_read(const char *key, int slot, Arena *arena) {
    char path[PATH_MAX], text[PATH_MAX];
    ssize_t size = readlink(slot_path(key, slot, path), text, sizeof text);
    return size < 0 ? NULL : text_copy(arena, (Text){text, (size_t)size}).data;
}

bool note_remove(const char *key, int slot) {
    char path[PATH_MAX];
    return unlink(slot_path(key, slot, path)) == 0;
}

const char *note_take(const char *key, Arena *arena) {
    for (int slot = NOTE_SLOTS - 1; slot >= 0; slot--) {
        const char *text = note_read(key, slot, arena);
        if (text && note_remove(key, slot))
            return text;
    }
    return NULL;
}

void notes_remove_old(void) {
    CLEANUP(buffer_deinit) Buffer path = {0};
    add_folder(&path);
    DIR *folder = opendir(buffer_string(&path));
    if (!folder)
        return;
    struct stat file;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(file.st_mode) &&
            file.st_mtime < time(NULL) - KEPT_SECONDS)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}
