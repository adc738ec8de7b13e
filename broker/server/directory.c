#include "broker/server/directory.h"

#include "proto/base/buffer.h"
#include "proto/base/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The descriptor is left open: the lock lasts as long as the process. */
static bool lock_path(const char *path, int flags, const char *dir, Fault *fault) {
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_on_path(fault, "open", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        fault_set(fault, FAULT_INVALID_PARAMS, "another broker is already running in %s", dir);
    else
        fail_on_path(fault, "lock", path);
    close(fd);
    return false;
}

/*
 * The lock on the file also holds across a network file system, and the one on the directory holds even if
 * someone empties it. Neither is on a file of SQLite's, whose own locks would not survive our closing it.
 */
bool directory_claim(const char *dir, Fault *fault) {
    CLEANUP(memory_release) char *path = path_in_dir(dir, "lock");
    if (!path_make_parents(path))
        return fail_on_path(fault, "make", dir);
    return lock_path(path, O_RDWR | O_CREAT, dir, fault) &&
           lock_path(dir, O_RDONLY | O_DIRECTORY, dir, fault);
}

bool directory_let_through(const char *dir, Fault *fault) {
    struct stat status;
    return (stat(dir, &status) == 0 && chmod(dir, (status.st_mode & 07777) | 0011) == 0) ||
           fail_on_path(fault, "set the mode of", dir);
}

bool directory_for_agents(const char *dir, gid_t group, Fault *fault) {
    CLEANUP(memory_release) char *path = path_in_dir(dir, AGENT_DIRECTORY);
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return fail_on_path(fault, "make", path);
    return share_path(path, 0700, group, 0050, fault);
}

bool directory_share_database(const char *database, gid_t group, Fault *fault) {
    static const char *const SUFFIXES[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        CLEANUP(buffer_deinit) Buffer path = {0};
        buffer_format(&path, "%s%s", database, SUFFIXES[i]);
        if (!share_path(buffer_string(&path), 0600, group, 0040, fault))
            return false;
    }
    return true;
}
