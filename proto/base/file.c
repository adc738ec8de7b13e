#include "proto/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LEAST_READ = 4096
};

bool file_load_from(int fd, Buffer *content, size_t most) {
    while (content->size <= most) {
        char *room = buffer_reserve(content, LEAST_READ);
        ssize_t size = read(fd, room, content->capacity - content->size);
        if (size == 0 || (size < 0 && errno != EINTR))
            return size == 0;
        content->size += size > 0 ? (size_t)size : 0;
    }
    errno = EFBIG;
    return false;
}

bool file_load(const char *path, Buffer *content, size_t most) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = file_load_from(fd, content, most);
    int error = errno;
    close(fd);
    errno = error;
    return is_read;
}

static bool fill_like(int fd, const char *original, Text content) {
    struct stat old;
    if (stat(original, &old) == 0 && (faccessat(AT_FDCWD, original, W_OK, AT_EACCESS) < 0 ||
                                      fchown(fd, old.st_uid, old.st_gid) < 0 || fchmod(fd, old.st_mode) < 0))
        return false;
    for (ssize_t size = 0; content.size; content = (Text){content.data + size, content.size - (size_t)size})
        if ((size = write(fd, content.data, content.size)) < 0)
            return false;
    return fsync(fd) == 0;
}

bool file_replace(const char *path, Text content) {
    CLEANUP(memory_release) char *real = realpath(path, NULL);
    const char *target = real ? real : path;
    CLEANUP(buffer_deinit) Buffer draft = {0};
    buffer_format(&draft, "%s.XXXXXX", target);
    int fd = mkostemp((char *)buffer_string(&draft), O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_replaced = fill_like(fd, target, content) && rename(draft.data, target) == 0;
    int error = errno;
    close(fd);
    if (!is_replaced)
        unlink(draft.data);
    errno = error;
    return is_replaced;
}
