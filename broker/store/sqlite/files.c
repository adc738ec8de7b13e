#include "broker/store/sqlite/files.h"

#include <errno.h>
#include <stdlib.h>

static bool note_file(KnownFile *file, const char *path) {
    file->path = text_duplicate(text_of(path));
    return system_file_id(path, &file->id);
}

bool files_init(Files *files, const char *database, const char *log) {
    return note_file(&files->database, database) && note_file(&files->log, log);
}

void files_deinit(Files *files) {
    free(files->database.path);
    free(files->log.path);
}

static bool is_in_place(const KnownFile *file, Fault *fault) {
    FileId id;
    bool exists = system_file_id(file->path, &id);
    if (exists && id.device == file->id.device && id.inode == file->id.inode)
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
