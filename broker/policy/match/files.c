#include "broker/policy/match/files.h"

#include "broker/policy/match/path.h"
#include "proto/wire/search.h"

#include <stdlib.h>

enum {
    /* A folder lists up to 10,000 names, and all of the answers must fit in one message. */
    MAX_FOLDERS_IN_ROUND = 8,
    MAX_NAMES_BEFORE_ROUND = 10000,
    LOOKUP_COST = 400,
};

/* The links or the folders. */
typedef struct Facts {
    const Value *known; /* a canonical map, or NULL */
    bool *used;         /* for each of its members */
    Text *missing;
    size_t missing_count;
} Facts;

struct Files {
    const Call *call;
    Arena *arena;
    Facts links, folders;
    bool used_cwd, used_home;
};

static size_t known_count(const Facts *facts) {
    return facts->known ? facts->known->via.map.size : 0;
}

Files *files_new(const Call *call, Arena *arena) {
    Files *files = arena_new(arena, sizeof *files);
    *files = (Files){call, arena, {.known = call->files.links}, {.known = call->files.folders}};
    return files;
}

static Text join(Text folder, Text rest, Arena *arena) {
    return text_format(arena, "%.*s/%.*s", TEXT_ARGS(folder), TEXT_ARGS(rest));
}

Text files_absolute(Files *files, Text path) {
    const FileFacts *facts = &files->call->files;
    if (!path.size || memchr(path.data, '\0', path.size))
        return NO_TEXT;
    if (path.data[0] == '/')
        return path;
    if (path_is_from_home(path) && facts->home.data) {
        files->used_home = true;
        size_t skipped = path.size > 1 ? 2 : 1;
        return join(facts->home, (Text){path.data + skipped, path.size - skipped}, files->arena);
    }
    /* `~name` may be another user's home, and a tool may well take `file:///etc` for a path. */
    if (path.data[0] == '~' || !facts->cwd.data || path_has_scheme(path))
        return NO_TEXT;
    files->used_cwd = true;
    return join(facts->cwd, path, files->arena);
}

static int compare_with_member(const void *path, const void *member) {
    return text_compare(*(const Text *)path, value_text(&((const msgpack_object_kv *)member)->key));
}

static const msgpack_object_kv *find(const Facts *facts, Text path) {
    if (!known_count(facts))
        return NULL;
    return bsearch(&path, facts->known->via.map.ptr, known_count(facts), sizeof(msgpack_object_kv),
                   compare_with_member);
}

static void mark_used(Facts *facts, const msgpack_object_kv *fact, Arena *arena) {
    if (!facts->used)
        facts->used = arena_new(arena, known_count(facts) * sizeof *facts->used);
    facts->used[fact - facts->known->via.map.ptr] = true;
}

/* False if no more may be asked for. */
static bool note_missing(Files *files, Facts *facts, Text path, Work *work) {
    if (!work_spend(work, facts->missing_count))
        return false;
    if (text_list_has((TextList){facts->missing, facts->missing_count}, path))
        return true;
    size_t total = known_count(&files->links) + files->links.missing_count + known_count(&files->folders) +
                   files->folders.missing_count;
    if (total >= MAX_FILE_FACTS || path.size > MAX_PATH_BYTES || !text_is_utf8(path))
        return false;
    /* The room doubles whenever the count is a power of two. */
    size_t count = facts->missing_count;
    if (!(count & (count - 1))) {
        Text *more = arena_new(files->arena, (count ? 2 * count : 1) * sizeof *more);
        facts->missing = count ? memcpy(more, facts->missing, count * sizeof *more) : more;
    }
    facts->missing[facts->missing_count++] = text_copy(files->arena, path);
    return true;
}

/* What to ask the worker about, which knows its own home folder. */
static Text question_for(Files *files, Text path, Work *work) {
    const FileFacts *facts = &files->call->files;
    if (!work_spend(work, LOOKUP_COST + 4 * (path.size + facts->cwd.size + facts->home.size)))
        return NO_TEXT;
    bool is_left_to_worker =
        !facts->home.data && path_is_from_home(path) && !memchr(path.data, '\0', path.size);
    return is_left_to_worker ? path : files_absolute(files, path);
}

Text files_real_path(Files *files, Text path, Work *work) {
    Text question = question_for(files, path, work);
    Text as_text = path_is_clear(question) ? path_normalize(question, files->arena) : NO_TEXT;
    const msgpack_object_kv *fact = question.data ? find(&files->links, question) : NULL;
    if (!fact && (!question.data || !files->call->files.can_look))
        return as_text;
    if (!fact)
        return note_missing(files, &files->links, question, work) ? as_text : NO_TEXT;
    Text real = value_text(&fact->val);
    if (!real.data || !text_equal(real, as_text))
        mark_used(&files->links, fact, files->arena);
    return path_is_clear(real) && work_spend(work, real.size) ? path_normalize(real, files->arena) : NO_TEXT;
}

static bool ask_for_folder(Files *files, Text question, Work *work) {
    size_t names = 0;
    if (!work_spend(work, known_count(&files->folders)))
        return false;
    for (size_t i = 0; i < known_count(&files->folders); i++)
        names += value_count(&files->folders.known->via.map.ptr[i].val);
    if (names > MAX_NAMES_BEFORE_ROUND)
        return false;
    /* The rest are asked for in a later round. */
    return files->folders.missing_count == MAX_FOLDERS_IN_ROUND ||
           note_missing(files, &files->folders, question, work);
}

bool files_in_folder(Files *files, Text path, TextList *names, Work *work) {
    *names = (TextList){0};
    Text question = question_for(files, path, work);
    if (!question.data)
        return false;
    const msgpack_object_kv *fact = find(&files->folders, question);
    if (!fact)
        return files->call->files.can_look && ask_for_folder(files, question, work);
    mark_used(&files->folders, fact, files->arena);
    size_t count = value_count(&fact->val);
    if (!value_is(&fact->val, MSGPACK_OBJECT_ARRAY) || !work_spend(work, count * sizeof(Text)))
        return false;
    Text *items = arena_new(files->arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = value_text(value_at(&fact->val, i));
    *names = (TextList){items, count};
    return true;
}

bool files_below(Files *files, Text folder, TextList names, bool links, TextList *paths, Work *work) {
    CLEANUP(buffer_deinit) Buffer question = {0};
    buffer_format(&question, "%.*s" SEARCH_MARK "%s", TEXT_ARGS(folder), links ? SEARCH_LINKS "/" : "");
    for (size_t i = 0; i < names.count; i++)
        buffer_format(&question, "%.*s/", TEXT_ARGS(names.items[i]));
    /* A worker that cannot search takes the question for a folder that is not there. */
    return files_in_folder(files, buffer_text(&question), paths, work) &&
           (files_are_missing(files) || (paths->count && text_is(paths->items[0], ".")));
}

bool files_are_missing(const Files *files) {
    return files && (files->links.missing_count || files->folders.missing_count);
}

MissingFacts files_missing(const Files *files) {
    if (!files)
        return (MissingFacts){0};
    return (MissingFacts){{files->links.missing, files->links.missing_count},
                          {files->folders.missing, files->folders.missing_count}};
}

static const Value *used_of(const Facts *facts, Arena *arena) {
    if (!facts->used)
        return NULL;
    msgpack_object_kv *members = arena_new(arena, known_count(facts) * sizeof *members);
    Value *map = arena_new(arena, sizeof *map);
    *map = (Value){.type = MSGPACK_OBJECT_MAP, .via.map.ptr = members};
    for (size_t i = 0; i < known_count(facts); i++)
        if (facts->used[i])
            members[map->via.map.size++] = facts->known->via.map.ptr[i];
    return map;
}

UsedFacts files_used(const Files *files) {
    if (!files)
        return (UsedFacts){0};
    return (UsedFacts){
        .cwd = files->used_cwd ? files->call->files.cwd : NO_TEXT,
        .home = files->used_home ? files->call->files.home : NO_TEXT,
        .links = used_of(&files->links, files->arena),
        .folders = used_of(&files->folders, files->arena),
    };
}
