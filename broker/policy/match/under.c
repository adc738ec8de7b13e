/*
 * One path can name several places. Reading or writing it follows every link. Deleting or replacing it acts
 * on the last name itself, link or not. And many tools resolve `..` as text before they open a path, while
 * the kernel does so after following the links before it. A path is permitted only if all of these places are
 * inside, and restricted if any is, or if its text says so.
 */
#include "broker/policy/match/under.h"

#include "broker/policy/match/path.h"

static void add_places(Places *places, Text path, Files *files, Work *work, Arena *arena) {
    Text real = files_real_path(files, path, work);
    places->items[places->count++] = real;
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    const char *slash = memrchr(path.data, '/', path.size);
    if (!slash)
        return;
    Text parent = {path.data, slash == path.data ? 1 : (size_t)(slash - path.data)};
    Text name = {slash + 1, path.size - (size_t)(slash + 1 - path.data)};
    if (!name.size || text_is(name, ".") || text_is(name, ".."))
        return;
    parent = files_real_path(files, parent, work);
    places->items[places->count++] =
        parent.data ? path_normalize(text_format(arena, "%s/%.*s", parent.data, TEXT_ARGS(name)), arena)
                    : NO_TEXT;
}

/* Absolute, with its links still in it. Absent if that is unclear. */
static Text spelled_out(Text path, Files *files, Work *work, Arena *arena) {
    Text absolute = files_absolute(files, path);
    if (absolute.data || !path_is_from_home(path) || memchr(path.data, '\0', path.size))
        return absolute;
    Text home = files_real_path(files, TEXT("~"), work);
    return home.data ? text_format(arena, "%s%.*s", home.data, (int)path.size - 1, path.data + 1) : NO_TEXT;
}

Places path_places(Text path, Side side, Files *files, Work *work, Arena *arena) {
    Places places = {0};
    Text as_text = path_normalize(path, arena);
    add_places(&places, path, files, work, arena);
    if (memmem(path.data, path.size, "/..", strlen("/..")))
        add_places(&places, as_text, files, work, arena);
    if (side == SIDE_RESTRICTS)
        places.items[places.count++] = as_text;
    return places;
}

Truth path_is_under(Text path, TextList directories, Side side, Files *files, Work *work, Arena *arena) {
    if (!work_spend(work, WORK_STEP + 4 * path.size) || !(path = spelled_out(path, files, work, arena)).data)
        return TRUTH_UNCLEAR;
    Places places = path_places(path, side, files, work, arena);
    bool is_inside[MAX_PLACES] = {0}, is_unclear = false;
    for (size_t i = 0; i < directories.count; i++) {
        Text written = spelled_out(directories.items[i], files, work, arena);
        Text real = files_real_path(files, written, work);
        is_unclear |= !real.data;
        if (!real.data && !work_spend(work, WORK_STEP + written.size))
            return TRUTH_UNCLEAR;
        written = written.data ? path_normalize(written, arena) : NO_TEXT;
        for (size_t j = 0; j < places.count; j++)
            is_inside[j] |= path_is_within(places.items[j], real) || path_is_within(places.items[j], written);
    }
    size_t inside = 0;
    for (size_t j = 0; j < places.count; j++) {
        inside += is_inside[j];
        is_unclear |= !places.items[j].data;
    }
    if (side == SIDE_RESTRICTS ? inside : inside == places.count)
        return TRUTH_YES;
    return is_unclear ? TRUTH_UNCLEAR : TRUTH_NO;
}
