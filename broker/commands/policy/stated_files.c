#include "broker/commands/policy/stated_files.h"

#include "broker/policy/match/path.h"

/* As in Linux. */
enum {
    MAX_LINKS_FOLLOWED = 40
};

/* Absent for a loop of links. */
static Text follow_links(Text rest, const Value *links, Arena *arena) {
    Text real = TEXT("/");
    for (int followed = 0; rest.size;) {
        const char *slash = memchr(rest.data, '/', rest.size);
        size_t size = slash ? (size_t)(slash - rest.data) + 1 : rest.size;
        Text next = path_normalize(text_format(arena, "%s/%.*s", real.data, (int)size, rest.data), arena);
        Text target = value_text(value_find(links, next));
        rest = (Text){rest.data + size, rest.size - size};
        if (!target.data) {
            real = next;
            continue;
        }
        if (++followed > MAX_LINKS_FOLLOWED)
            return NO_TEXT;
        real = path_is_clear(target) ? TEXT("/") : real;
        rest = text_format(arena, "%.*s/%.*s", TEXT_ARGS(target), TEXT_ARGS(rest));
    }
    return real;
}

static Value answer_for(Text path, bool is_folder, StatedFiles stated, Arena *arena) {
    Text real = path_is_clear(path) ? follow_links(path, stated.links, arena) : NO_TEXT;
    if (!real.data)
        return (Value){.type = MSGPACK_OBJECT_BOOLEAN};
    if (!is_folder)
        return value_of_text(real);
    const Value *names = value_find(stated.folders, real);
    return names ? *names : (Value){.type = MSGPACK_OBJECT_ARRAY};
}

static const Value *with_answers(const Value *known, TextList missing, bool are_folders, StatedFiles stated,
                                 Arena *arena) {
    uint32_t count = known ? known->via.map.size : 0;
    msgpack_object_kv *members = arena_new(arena, (count + missing.count) * sizeof *members);
    if (count)
        memcpy(members, known->via.map.ptr, count * sizeof *members);
    for (size_t i = 0; i < missing.count; i++)
        members[count++] = (msgpack_object_kv){value_of_text(missing.items[i]),
                                               answer_for(missing.items[i], are_folders, stated, arena)};
    Value *map = arena_new(arena, sizeof *map);
    *map = (Value){.type = MSGPACK_OBJECT_MAP, .via.map = {count, members}};
    value_canonicalize(map);
    return map;
}

Plan plan_with_files(const Policy *policy, Call *call, StatedFiles stated, Arena *arena) {
    call->files.can_look = true;
    for (;;) {
        Plan plan = plan_call(policy, call, arena);
        if (!files_are_missing(plan.files))
            return plan;
        MissingFacts missing = files_missing(plan.files);
        call->files.links = with_answers(call->files.links, missing.links, false, stated, arena);
        call->files.folders = with_answers(call->files.folders, missing.folders, true, stated, arena);
    }
}
