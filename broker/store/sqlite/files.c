#include "broker/store/sqlite/files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool note_file(KnownFile *file, const char *path) {
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    *file = (KnownFile){text_duplicate(text_of(path)), status.st_dev, status.st_ino};
    return true;
}

bool files_init(Files *files, const char *database, const char *log) {
    return note_file(&files->database, database) && note_file(&files->log, log);
}

void files_deinit(Files *files) {
    free(files->database.path);
    free(files->log.path);
}

static bool is_in_place(const KnownFile *file, Fault *fault) {
    struct stat status;
    bool exists = stat(file->path, &status) == 0;
    if (exists && status.st_dev == file->device && status.st_ino == file->inode)
        return true;
    if (!exists && errno != ENOENT && errno != ENOTDIR)
        return FAIL(fault, FAULT_STORE_FAILED, "cannot reach %s: %s", file->path, strerror(errno));
    return FAIL(fault, FAULT_STORE_FAILED,
                "%s was %s while the broker ran; put it back, or restart the broker", file->path,
                exists ? "replaced" : "deleted or moved");
}

bool files_are_in_place(const Files *files, Fault *fault) {
    return is_in_place(&files->database, fault) && is_in_place(&files->log, fault);
}
