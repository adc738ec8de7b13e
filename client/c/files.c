#include "client/c/files.h"

#include "client/c/search.h"
#include "proto/base/paths.h"
#include "proto/wire/search.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

enum {
    MAX_LINKS_FOLLOWED = 40, /* as many as the kernel follows */
    MAX_NAMES = 10000,
};

/* Makes a path a C string with no `~`. */
static bool spell_out(Text path, Buffer *out) {
    if (!path.data)
        return false;
    if (text_is(path, "~") || text_starts_with(path, TEXT("~/"))) {
        path_add_home(out);
        if (!out->size)
            return false;
        path = (Text){path.data + 1, path.size - 1};
    }
    buffer_add_text(out, path);
    return strlen(buffer_string(out)) == out->size && out->data[0] == '/';
}

static void drop_last_part(Buffer *path) {
    while (path->size && path->data[--path->size] != '/')
        continue;
}

/* These lead somewhere else in the process that runs the tool. */
static bool depends_on_process(Text path) {
    return text_is(path, "/proc/self") || text_is(path, "/proc/thread-self");
}

/* What follows /proc/self in the target of /dev/stderr and the like. */
static bool names_descriptor(const char *rest) {
    return strncmp(rest, "/fd/", 4) == 0 && !rest[4 + strspn(rest + 4, "0123456789")];
}

static bool is_no_link(int error, const Buffer *path) {
    return error == EINVAL || error == ENOENT || error == ENOTDIR ||
           (error == ENAMETOOLONG && path->size < PATH_MAX);
}

static void push_front(Buffer *rest, Text front) {
    Buffer joined = {0};
    buffer_add_text(&joined, front);
    buffer_add_text(&joined, buffer_text(rest));
    buffer_deinit(rest);
    *rest = joined;
}

/* Moves the first part of `rest` to `real`. False at the end. */
static bool take_part(Buffer *rest, Buffer *real) {
    const char *start = buffer_string(rest), *name = start + strspn(start, "/");
    Text part = {name, strcspn(name, "/")};
    if (text_is(part, "..")) {
        drop_last_part(real);
    } else if (part.size && !text_is(part, ".")) {
        buffer_add_char(real, '/');
        buffer_add_text(real, part);
    }
    buffer_consume(rest, (size_t)(name - start) + part.size);
    return part.size;
}

/*
 * Unlike realpath(), it follows a dangling link and keeps what does not exist, since a write would create it.
 */
static bool find_real_path(Text path, Buffer *real) {
    CLEANUP(buffer_deinit) Buffer rest = {0};
    if (!spell_out(path, &rest))
        return false;
    char target[PATH_MAX];
    for (int followed = 0; take_part(&rest, real);) {
        if (depends_on_process(buffer_text(real))) {
            buffer_add_text(real, buffer_text(&rest));
            return names_descriptor(buffer_string(&rest));
        }
        ssize_t size = readlink(buffer_string(real), target, sizeof target);
        if (size < 0 ? !is_no_link(errno, real) : ++followed > MAX_LINKS_FOLLOWED)
            return false;
        if (size <= 0)
            continue;
        drop_last_part(real);
        if (target[0] == '/')
            real->size = 0;
        push_front(&rest, (Text){target, (size_t)size});
    }
    if (!real->size)
        buffer_add_char(real, '/');
    return text_is_utf8(buffer_text(real));
}

static void answer_link(FileFacts *facts, Text path) {
    CLEANUP(buffer_deinit) Buffer real = {0};
    if (find_real_path(path, &real))
        pack_text(&facts->links.members, buffer_text(&real));
    else
        pack_bool(&facts->links.members, false);
}

static bool list_folder(Text path, size_t most, Group *names) {
    CLEANUP(buffer_deinit) Buffer real = {0};
    const char *mark = path.size ? memmem(path.data, path.size, SEARCH_MARK, strlen(SEARCH_MARK)) : NULL;
    size_t size = mark ? (size_t)(mark - path.data) : path.size, sought = size + strlen(SEARCH_MARK);
    if (!find_real_path((Text){path.data, size}, &real))
        return false;
    if (mark)
        return search_below(buffer_string(&real), (Text){path.data + sought, path.size - sought}, most,
                            names);
    DIR *folder = opendir(buffer_string(&real));
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR;
    struct dirent *entry;
    while (errno = 0, (entry = readdir(folder))) {
        Text name = text_of(entry->d_name);
        if (text_is(name, ".") || text_is(name, ".."))
            continue;
        if (names->count >= most || !text_is_utf8(name))
            break;
        pack_text(group_item(names), name);
    }
    bool is_whole = !entry && !errno;
    closedir(folder);
    return is_whole;
}

static void answer_folder(FileFacts *facts, Text path, size_t room) {
    Buffer *out = &facts->folders.members;
    Group names = group_begin_array(out);
    if (list_folder(path, room < MAX_NAMES ? room : MAX_NAMES, &names)) {
        group_end(&names);
        facts->values += names.count;
    } else {
        out->size = names.start;
        pack_bool(out, false);
    }
}

static Text begin_answer(Answers *answers, const Value *path) {
    pack_value(&answers->members, path);
    answers->count++;
    return value_text(path);
}

bool file_facts_gather(FileFacts *facts, const Value *look, Bounds room) {
    const Value *links = value_get(look, "links"), *folders = value_get(look, "folders");
    size_t questions = value_count(links) + value_count(folders);
    facts->values += 2 * questions;
    if (!questions || facts->values > room.values)
        return false;
    for (size_t i = 0; i < value_count(links); i++)
        answer_link(facts, begin_answer(&facts->links, value_at(links, i)));
    /* Half of the room is left for the questions of later rounds. */
    for (size_t i = 0; i < value_count(folders); i++)
        answer_folder(facts, begin_answer(&facts->folders, value_at(folders, i)),
                      (room.values - facts->values) / 2);
    return facts->links.members.size + facts->folders.members.size <= room.bytes;
}

static void pack_answers(const Answers *answers, Text key, Buffer *out) {
    if (!answers->count)
        return;
    pack_text(out, key);
    pack_map(out, answers->count);
    buffer_add_text(out, buffer_text(&answers->members));
}

void file_facts_pack(const FileFacts *facts, Buffer *out) {
    pack_map(out, (size_t)(facts->links.count > 0) + (facts->folders.count > 0));
    pack_answers(&facts->links, TEXT("links"), out);
    pack_answers(&facts->folders, TEXT("folders"), out);
}

void file_facts_deinit(FileFacts *facts) {
    buffer_deinit(&facts->links.members);
    buffer_deinit(&facts->folders.members);
    *facts = (FileFacts){0};
}
