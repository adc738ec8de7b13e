#include "broker/store/sqlite/write_back.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

enum {
    STEP_BYTES = 128 << 10
};

static bool is_busy(const WriteBack *back) {
    return aio_error(&back->flush) == EINPROGRESS;
}

void write_back_init(WriteBack *back, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    *back = (WriteBack){.flush = {.aio_fildes = fd, .aio_sigevent.sigev_notify = SIGEV_NONE}};
}

void write_back_deinit(WriteBack *back) {
    while (is_busy(back))
        aio_suspend((const struct aiocb *[]){&back->flush}, 1, NULL);
    close(back->flush.aio_fildes);
}

void write_back_note_write(WriteBack *back, int64_t bytes) {
    /* By what came before: a write that is about to be synced anyway starts nothing. */
    if (back->unsynced >= STEP_BYTES && !is_busy(back)) {
        aio_fsync(O_DSYNC, &back->flush);
        back->unsynced = 0;
    } else {
        back->unsynced += bytes;
    }
}

void write_back_note_sync(WriteBack *back) {
    back->unsynced = 0;
}
