#include "broker/methods/files.h"

#include "broker/policy/match/path.h"

static Text read_folder(Params *params, const char *key) {
    Text path = params_note(params, key);
    if (!path.data || path_is_clear(path))
        return path;
    params_refuse(params, key, "must be an absolute path");
    return NO_TEXT;
}

static bool is_real_path(const Value *value) {
    return path_is_clear(value_text(value));
}

/* The answer to a search starts with a dot, and has paths where that of a folder has names. */
static bool is_listing(const Value *value) {
    bool is_search = text_is(value_text(value_at(value, 0)), ".");
    for (size_t i = 0; i < value_count(value); i++) {
        Text name = value_text(value_at(value, i));
        if (!name.size || memchr(name.data, '\0', name.size) ||
            (is_search ? name.data[0] == '/' : memchr(name.data, '/', name.size) != NULL))
            return false;
    }
    return value_is(value, MSGPACK_OBJECT_ARRAY);
}

static const Value *read_answers(Params *files, const char *key, bool (*is_answer)(const Value *),
                                 const char *problem) {
    const Value *map = params_within(files, key, "").map;
    for (size_t i = 0; map && i < map->via.map.size; i++) {
        const Value *answer = &map->via.map.ptr[i].val;
        if (!is_answer(answer) && !(value_is(answer, MSGPACK_OBJECT_BOOLEAN) && !value_is_true(answer))) {
            params_refuse(files, key, problem);
            return NULL;
        }
    }
    return map;
}

FileFacts file_facts_read(Params *params) {
    FileFacts facts = {.cwd = read_folder(params, "cwd"), .home = read_folder(params, "home")};
    if (!(facts.can_look = params_value(params, "files")))
        return facts;
    Params files = params_within(params, "files", "files.");
    facts.links =
        read_answers(&files, "links", is_real_path, "must map paths to absolute paths, or to false");
    facts.folders =
        read_answers(&files, "folders", is_listing, "must map paths to lists of names, or to false");
    params_close(&files);
    return facts;
}

void look_pack(Group *result, MissingFacts missing) {
    group_string(result, "decision", "look");
    if (missing.links.count)
        pack_texts(group_key(result, "links"), missing.links);
    if (missing.folders.count)
        pack_texts(group_key(result, "folders"), missing.folders);
}
