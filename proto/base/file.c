#include "proto/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    LEAST_READ = 4096
};

bool file_read_from(int fd, Buffer *content, size_t most) {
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

bool file_read(const char *path, Buffer *content, size_t most) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = file_read_from(fd, content, most);
    int error = errno;
    close(fd);
    errno = error;
    return is_read;
}
