#include "proto/base/socket_file.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

gid_t group_named(const char *name) {
    const struct group *group = getgrnam(name);
    if (group)
        return group->gr_gid;
    unsigned long number = strtoul(name, NULL, 10);
    return !name[strspn(name, "0123456789")] && number < NO_GROUP ? (gid_t)number : NO_GROUP;
}

bool fail_on_path(Fault *fault, const char *verb, const char *path) {
    return FAIL(fault, FAULT_INVALID_PARAMS, "cannot %s %s: %s", verb, path, strerror(errno));
}

bool share_path(const char *path, mode_t mode, gid_t group, mode_t group_bits, Fault *fault) {
    if (group != NO_GROUP && chown(path, (uid_t)-1, group) < 0)
        return FAIL(fault, FAULT_INVALID_PARAMS,
                    "cannot give %s to group %u: %s; this program's user must be a member", path, group,
                    strerror(errno));
    return chmod(path, group == NO_GROUP ? mode : mode | group_bits) == 0 ||
           fail_on_path(fault, "set the mode of", path);
}

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* A path given by flag may be anyone's, so only a socket that has been left behind is removed. */
static bool clear_path(const struct sockaddr_un *address, Fault *fault) {
    struct stat file;
    if (lstat(address->sun_path, &file) < 0)
        return true;
    if (!S_ISSOCK(file.st_mode))
        return FAIL(fault, FAULT_INVALID_PARAMS, "%s is there already, and is not a socket",
                    address->sun_path);
    int probe = new_socket();
    bool is_stale =
        connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(probe);
    if (!is_stale)
        return FAIL(fault, FAULT_INVALID_PARAMS, "%s is in use by another program", address->sun_path);
    return unlink(address->sun_path) == 0 || fail_on_path(fault, "remove", address->sun_path);
}

int socket_file_bind(const char *path, Fault *fault) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        fault_set(fault, FAULT_INVALID_PARAMS,
                  "%s is too long for a socket (over 107 bytes); choose a shorter path", path);
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    if (!clear_path(&address, fault))
        return -1;
    int fd = new_socket();
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    fail_on_path(fault, "listen on", path);
    close(fd);
    return -1;
}
