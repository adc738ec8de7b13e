#include "client/c/search.h"

#include "proto/wire/search.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_ENTRIES = 1000000,
    MAX_DEPTH = 100,
};

typedef struct Search {
    Buffer globs; /* each ends with a NUL */
    bool follows_links;
    size_t entries, most;
    Buffer path;
    Group *found;
} Search;

static bool is_sought(const Search *search, const char *name) {
    const char *end = search->globs.data + search->globs.size;
    for (const char *glob = search->globs.data; glob < end; glob += strlen(glob) + 1)
        if (fnmatch(glob, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static unsigned char type_of(DIR *folder, const struct dirent *entry) {
    struct stat status;
    bool must_ask = entry->d_type == DT_UNKNOWN &&
                    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return must_ask ? (unsigned char)IFTODT(status.st_mode) : entry->d_type;
}

static bool search_folder(Search *search, int parent, const char *name, int depth);

static bool search_entry(Search *search, DIR *folder, const struct dirent *entry, int depth) {
    unsigned char type = type_of(folder, entry);
    buffer_add_text(&search->path, text_of(entry->d_name));
    bool is_followed = type == DT_LNK && search->follows_links;
    if (is_followed || is_sought(search, entry->d_name)) {
        if (search->found->count >= search->most || !text_is_utf8(buffer_text(&search->path)))
            return false;
        pack_text(group_item(search->found), buffer_text(&search->path));
    }
    buffer_add_char(&search->path, '/');
    return (type != DT_DIR && !is_followed) || strcmp(entry->d_name, "node_modules") == 0 ||
           search_folder(search, dirfd(folder), entry->d_name, depth + 1);
}

static bool search_folder(Search *search, int parent, const char *name, int depth) {
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* The tool cannot search what we cannot open. */
    if (descriptor < 0)
        return errno == EACCES || errno == ENOENT || errno == ENOTDIR;
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return false;
    }
    size_t size = search->path.size;
    bool is_whole = depth < MAX_DEPTH;
    for (const struct dirent *entry; is_whole && (errno = 0, entry = readdir(folder));
         search->path.size = size)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            is_whole = ++search->entries <= MAX_ENTRIES && search_entry(search, folder, entry, depth);
    is_whole &= !errno;
    closedir(folder);
    return is_whole;
}

bool search_below(const char *folder, Text names, size_t most, Group *paths) {
    Search search = {
        .follows_links = text_starts_with(names, TEXT(SEARCH_LINKS "/")), .most = most, .found = paths};
    /* Only * is a wildcard. */
    for (size_t i = 0; i < names.size; i++) {
        if (strchr("?[\\", names.data[i]))
            buffer_add_char(&search.globs, '\\');
        buffer_add_char(&search.globs, (char)(names.data[i] == '/' ? '\0' : names.data[i]));
    }
    buffer_add_char(&search.globs, '\0');
    pack_text(group_item(paths), TEXT("."));
    bool is_whole = search_folder(&search, AT_FDCWD, folder, 0);
    buffer_deinit(&search.globs);
    buffer_deinit(&search.path);
    return is_whole;
}
