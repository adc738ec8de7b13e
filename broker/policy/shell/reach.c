#include "broker/policy/shell/reach.h"

#include "broker/policy/match/path.h"
#include "broker/policy/shell/walk/walker.h"

#include <fnmatch.h>

enum {
    /*
     * How far the searches of one call are listed. Past that, the worker is asked for the names that matter.
     */
    MAX_SEARCHED_FOLDERS = 64,
    MAX_SEARCHED_NAMES = 500,
    MAX_SEARCHED_LINKS = 1000,
};

typedef struct Explorer {
    Files *files;
    Arena *arena;
    Work *work;
    const FileUse *use;
    Buffer reached;
    const LargeSearch *large;
    size_t folders, names, links; /* that searches have looked at */
    bool gave_up;                 /* from here on, any file may be read or written */
} Explorer;

static void add(Explorer *explorer, Text written, TextList places, bool recursive) {
    Reached reached = {explorer->use->part, explorer->use->access, recursive, written, places};
    explorer->gave_up |= !work_spend(explorer->work, NODE_COST);
    if (!explorer->gave_up)
        buffer_add(&explorer->reached, &reached, sizeof reached);
}

static void add_unknown(Explorer *explorer) {
    add(explorer, NO_TEXT, (TextList){0}, false);
}

static void add_path(Explorer *explorer, Text path, bool recursive) {
    if (!path.data || !work_spend(explorer->work, 4 * path.size)) {
        add_unknown(explorer);
        return;
    }
    Places places = path_places(path, SIDE_PERMITS, explorer->files, explorer->work, explorer->arena);
    Text *distinct = arena_new(explorer->arena, places.count * sizeof *distinct);
    size_t count = 0;
    for (size_t i = 0; i < places.count; i++)
        if (!text_list_has((TextList){distinct, count}, places.items[i]))
            distinct[count++] = places.items[i];
    add(explorer, path_normalize(path, explorer->arena), (TextList){distinct, count}, recursive);
}

/* Where the work runs out, or a wildcard meets a character of several bytes, the answer is `in_doubt`. */
static bool glob_matches(Explorer *explorer, Text glob, Text name, int flags, bool in_doubt) {
    bool is_ascii = true;
    for (size_t i = 0; i < name.size; i++)
        is_ascii &= (uint8_t)name.data[i] < 0x80;
    explorer->gave_up |= !work_spend(explorer->work, NODE_COST / 2 + glob.size * name.size);
    if (explorer->gave_up || (!is_ascii && has_any_of(glob, "?[")))
        return in_doubt;
    return fnmatch(text_copy(explorer->arena, glob).data, text_copy(explorer->arena, name).data, flags) == 0;
}

/* rg also has choices between braces, and globs with folders, of which only the last name is tested. */
static bool is_wanted_by(Explorer *explorer, Text glob, Text name) {
    const char *open = memchr(glob.data, '{', glob.size), *close = memchr(glob.data, '}', glob.size);
    if (!open)
        return glob_matches(explorer, path_last_name(glob), name, FNM_CASEFOLD, true);
    Text start = {glob.data, (size_t)(open - glob.data)};
    if (close < open || memchr(open + 1, '{', glob.size - start.size - 1))
        return true;
    Text end = text_from(glob, (size_t)(close + 1 - glob.data));
    for (const char *choice = open + 1, *at = choice; at <= close; at++) {
        if (*at != ',' && at != close)
            continue;
        if (!work_spend(explorer->work, NODE_COST + glob.size) ||
            is_wanted_by(explorer,
                         text_format(explorer->arena, "%.*s%.*s%.*s", TEXT_ARGS(start), (int)(at - choice),
                                     choice, TEXT_ARGS(end)),
                         name))
            return true;
        choice = at + 1;
    }
    return false;
}

static bool is_wanted(Explorer *explorer, Text name) {
    TextList globs = explorer->use->filter->only;
    for (size_t i = 0; i < globs.count; i++)
        if (is_wanted_by(explorer, globs.items[i], name))
            return true;
    return !globs.count;
}

static bool is_skipped(Explorer *explorer, TextList globs, Text name) {
    for (size_t i = 0; i < globs.count; i++)
        if (glob_matches(explorer, globs.items[i], name, 0, false))
            return true;
    return false;
}

typedef struct Folder {
    Text path;
    bool is_wanted; /* and with it, everything in it */
} Folder;

struct LargeSearch {
    const FileUse *use;
    Folder root;
    const LargeSearch *next;
};

/* A listing does not say which names are folders. Those with no dot inside are likely to be, and go first. */
typedef struct Queue {
    Buffer likely, unlikely;
    size_t likely_taken, unlikely_taken;
} Queue;

/* Notes the file if the search reaches it. Returns it as a folder to go into, or one with no path. */
static Folder visit(Explorer *explorer, Folder folder, Text name, bool is_noted) {
    const FileUse *use = explorer->use;
    const NameFilter *filter = use->filter;
    if (!name.size || (filter->skips_hidden && name.data[0] == '.'))
        return (Folder){0};
    Text path = path_in(folder.path, name, explorer->arena);
    explorer->gave_up |= !path.data || !work_spend(explorer->work, NODE_COST + path.size);
    bool wanted = folder.is_wanted || is_wanted(explorer, name);
    if (is_noted && wanted && !is_skipped(explorer, filter->skipped_files, name)) {
        Text *place = memcpy(arena_new(explorer->arena, sizeof path), &path, sizeof path);
        if (use->splits && has_any_of(path, " \t\n'\"\\*?["))
            add_unknown(explorer);
        else if (filter->follows_links && explorer->links++ < MAX_SEARCHED_LINKS)
            add_path(explorer, path, use->recursive);
        else
            add(explorer, path, (TextList){place, 1}, use->recursive);
    }
    /* These hold a great many files, and none of the user's own. */
    bool is_bulk = text_is(name, "node_modules") ||
                   (text_is(name, "objects") && text_is(path_last_name(folder.path), ".git"));
    return is_bulk || is_skipped(explorer, filter->skipped_folders, name)
               ? (Folder){0}
               : (Folder){path, wanted && use->recursive};
}

static void enqueue(Queue *queue, Folder folder, Text name) {
    if (folder.path.data)
        buffer_add(has_any_of(text_from(name, 1), ".") ? &queue->unlikely : &queue->likely, &folder,
                   sizeof folder);
}

static bool take_folder(Explorer *explorer, Queue *queue, Folder *folder) {
    if (explorer->folders >= MAX_SEARCHED_FOLDERS || explorer->names >= MAX_SEARCHED_NAMES)
        return false;
    if (queue->likely_taken < queue->likely.size / sizeof *folder)
        *folder = ((Folder *)queue->likely.data)[queue->likely_taken++];
    else if (queue->unlikely_taken < queue->unlikely.size / sizeof *folder &&
             !files_are_missing(explorer->files))
        *folder = ((Folder *)queue->unlikely.data)[queue->unlikely_taken++];
    else
        return false;
    explorer->folders++;
    return true;
}

static void search(Explorer *explorer, Folder folder) {
    Queue queue = {0};
    LargeSearch large = {explorer->use, folder, explorer->large};
    bool is_listed_whole = true;
    do {
        TextList names;
        is_listed_whole &= files_in_folder(explorer->files, folder.path, &names, explorer->work);
        is_listed_whole &= names.count <= MAX_SEARCHED_NAMES;
        for (size_t i = 0; i < names.count && i < MAX_SEARCHED_NAMES && !explorer->gave_up; i++)
            enqueue(&queue, visit(explorer, folder, names.items[i], true), names.items[i]);
        explorer->names += names.count;
    } while (!explorer->gave_up && take_folder(explorer, &queue, &folder));
    if (!is_listed_whole ||
        (queue.likely_taken + queue.unlikely_taken) * sizeof folder < queue.likely.size + queue.unlikely.size)
        explorer->large = memcpy(arena_new(explorer->arena, sizeof large), &large, sizeof large);
    buffer_deinit(&queue.likely);
    buffer_deinit(&queue.unlikely);
}

static void reach(Explorer *explorer, Text path) {
    const FileUse *use = explorer->use;
    if (use->lands_in.data && path.data)
        path = path_in(use->lands_in, path_last_name(path), explorer->arena);
    if (!use->filter || !path.data) {
        add_path(explorer, path, use->recursive);
        return;
    }
    /* Outside the working folder a search can go far, so it is taken to reach all that it might. */
    Text root = files_real_path(explorer->files, path, explorer->work);
    Text here = files_real_path(explorer->files, TEXT("."), explorer->work);
    bool whole = !use->filter->only.count || (use->found && is_wanted(explorer, path_last_name(path)));
    add_path(explorer, path, whole || !here.data || !path_is_within(root, here));
    if (root.data)
        search(explorer, (Folder){root, whole && use->recursive});
}

static Text unescaped(Text glob, Arena *arena) {
    char *plain = arena_new(arena, glob.size + 1);
    size_t size = 0;
    for (size_t i = 0; i < glob.size; i++) {
        i += glob.data[i] == '\\' && i + 1 < glob.size;
        plain[size++] = glob.data[i];
    }
    return (Text){plain, size};
}

/* Returns how many paths match. */
static size_t expand_glob(Explorer *explorer, Text folder, Text glob, bool is_first) {
    Text pattern = path_take_name(&glob);
    explorer->gave_up |= !work_spend(explorer->work, NODE_COST + folder.size);
    if (!pattern.data || !folder.data) {
        reach(explorer, folder);
        return 1;
    }
    if (!has_any_of(pattern, "*?["))
        return expand_glob(explorer, path_in(folder, unescaped(pattern, explorer->arena), explorer->arena),
                           glob, false);
    TextList names;
    size_t count = 0;
    if (!files_in_folder(explorer->files, folder, &names, explorer->work))
        add_unknown(explorer);
    /* In sh, and in bash before 5.2, a pattern such as .* also matches the folder above. */
    for (size_t i = 0; i <= names.count && !explorer->gave_up; i++) {
        Text name = i < names.count ? names.items[i] : TEXT("..");
        if (!name.size || !glob_matches(explorer, pattern, name, FNM_PERIOD, true))
            continue;
        if (is_first && explorer->use->may_be_option && name.data[0] == '-')
            explorer->gave_up = true;
        else if (explorer->use->splits && has_any_of(name, " \t\n*?["))
            add_unknown(explorer);
        count += expand_glob(explorer, path_in(folder, name, explorer->arena), glob, false);
    }
    return count;
}

static Reach finish(Explorer *explorer) {
    Buffer *reached = &explorer->reached;
    if (explorer->gave_up)
        buffer_add(reached, &(Reached){explorer->use->part, ACCESS_BOTH}, sizeof(Reached));
    Reach reach = {
        memcpy(arena_new(explorer->arena, reached->size), buffer_text(reached).data, reached->size),
        reached->size / sizeof(Reached), explorer->large};
    buffer_deinit(reached);
    return reach;
}

Reach reach_of(const Effects *effects, Files *files, Arena *arena, Work *work) {
    Explorer explorer = {files, arena, work};
    for (size_t i = 0; i < effects->use_count && !explorer.gave_up; i++) {
        const FileUse *use = explorer.use = &effects->uses[i];
        /* A glob that matches nothing is passed on as it is. */
        if (!use->glob.data || !expand_glob(&explorer, use->path, use->glob, true))
            reach(&explorer,
                  use->glob.data ? path_in(use->path, unescaped(use->glob, arena), arena) : use->path);
    }
    return finish(&explorer);
}

/* Goes down a path that the worker found, as the search itself would. */
static void descend(Explorer *explorer, Folder folder, Text path) {
    for (Text name; folder.path.data && !explorer->gave_up && (name = path_take_name(&path)).data;)
        folder = visit(explorer, folder, name, !path.size);
}

/* Adds the names that a shell or xargs would split, or take the quotes off. */
static TextList with_odd_names(TextList names, Arena *arena) {
    static const char *const ODD[] = {"* *", "*\t*", "*\n*", "*'*", "*\"*", "*\\*"};
    Text *all = arena_new(arena, (names.count + COUNT_OF(ODD)) * sizeof *all);
    for (size_t i = 0; i < names.count + COUNT_OF(ODD); i++)
        all[i] = i < names.count ? names.items[i] : text_of(ODD[i - names.count]);
    return (TextList){all, names.count + COUNT_OF(ODD)};
}

Reach reach_beyond(const LargeSearch *large, TextList names, FileAccess access, Files *files, Arena *arena,
                   Work *work) {
    Explorer explorer = {files, arena, work};
    for (; large && !explorer.gave_up; large = large->next) {
        if (!(large->use->access & access))
            continue;
        explorer.use = large->use;
        TextList paths, sought = large->use->splits ? with_odd_names(names, arena) : names;
        if (!files_below(files, large->root.path, sought, large->use->filter->follows_links, &paths, work))
            add_unknown(&explorer);
        for (size_t i = 0; i < paths.count; i++)
            descend(&explorer, large->root, paths.items[i]);
    }
    return finish(&explorer);
}

Truth file_exists_at(Text path, Files *files, Work *work) {
    Text name = path_last_name(path);
    TextList names;
    if (!name.size || is_listed(". ..", name))
        return TRUTH_YES;
    if (!files_in_folder(files, (Text){path.data, (size_t)(name.data - path.data)}, &names, work))
        return TRUTH_UNCLEAR;
    return truth_of(text_list_has(names, name));
}
