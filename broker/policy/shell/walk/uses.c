/* From the words that name files to the paths that they stand for. */
#include "broker/policy/match/files.h"
#include "broker/policy/match/path.h"
#include "broker/policy/shell/walk/walker.h"

enum {
    MAX_USES = 4096,
    MAX_NAME_BYTES = 255,
};

Text path_in(Text folder, Text path, Arena *arena) {
    if (path.size > MAX_PATH_BYTES || folder.size > MAX_PATH_BYTES)
        return NO_TEXT;
    if (path.size && path.data[0] == '/')
        return path;
    if (!folder.data || !path.size)
        return folder;
    return text_format(arena, "%.*s/%.*s", TEXT_ARGS(folder), TEXT_ARGS(path));
}

Text path_last_name(Text path) {
    while (path.size && path.data[path.size - 1] == '/')
        path.size--;
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? text_from(path, (size_t)(slash + 1 - path.data)) : path;
}

Text path_take_name(Text *path) {
    while (path->size && path->data[0] == '/')
        *path = text_from(*path, 1);
    if (!path->size)
        return NO_TEXT;
    const char *slash = memchr(path->data, '/', path->size);
    Text name = {path->data, slash ? (size_t)(slash - path->data) : path->size};
    *path = text_from(*path, name.size);
    return name;
}

static void add_use(Walker *walker, FileUse use) {
    if (walker->uses.size / sizeof use >= MAX_USES)
        walker_refuse(walker, TOO_MUCH);
    if (walker_spend(walker, NODE_COST + 2 * use.path.size))
        buffer_add(&walker->uses, &use, sizeof use);
}

void run_uses_unknown(const Run *run, FileAccess access) {
    add_use(run->walker, (FileUse){.part = run->part, .access = access});
}

static bool is_harmless_device(Text path, FileAccess access) {
    return is_listed("/dev/null /dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2", path) ||
           (access == ACCESS_READ && is_listed("/dev/stdin /dev/zero /dev/random /dev/urandom", path));
}

/* A glob is kept as the folder before its first wildcard, and the rest. */
static void split_glob(Text glob, Text *folder, Text *rest) {
    size_t end = 0;
    for (size_t i = 0; i < glob.size && !is_one_of(glob.data[i], "*?[\\"); i++)
        end = glob.data[i] == '/' ? i + 1 : end;
    *folder = (Text){glob.data, end};
    *rest = text_from(glob, end);
}

static void use_in_folders(const Run *run, const Word *word, FileUse use) {
    Text path = word->text;
    if (word->kind == WORD_GLOB) {
        split_glob(word->glob, &path, &use.glob);
        use.may_be_option = !path.size;
    }
    bool absolute = path.size && path.data[0] == '/';
    TextList folders = absolute || !run->scope.folders.count ? (TextList){&NO_TEXT, 1} : run->scope.folders;
    for (size_t i = 0; i < folders.count; i++) {
        use.path = path_in(folders.items[i], path, run->walker->arena);
        add_use(run->walker, use);
    }
}

void run_uses(const Run *run, const Word *word, FileUse how) {
    how.part = run->part;
    how.splits |= word->splits;
    if (!how.access || word->kind == WORD_PIPE || run->walker->unclear)
        return;
    if (word->kind == WORD_UNKNOWN || (word->kind == WORD_FOUND && how.found)) {
        run_uses_unknown(run, how.access);
    } else if (word->kind == WORD_FOUND) {
        how.filter = &word->search->filter;
        how.found = true;
        for (size_t i = 0; i < word->search->root_count; i++)
            run_uses(run, &word->search->roots[i], how);
    } else if (word->text.size && !is_harmless_device(word->text, how.access)) {
        /* Bash opens a connection for these, which is more than reading. */
        if (text_starts_with(word->text, TEXT("/dev/tcp/")) ||
            text_starts_with(word->text, TEXT("/dev/udp/")))
            how.access = ACCESS_BOTH;
        use_in_folders(run, word, how);
    }
}

static void use_if_path(const Run *run, const Word *word, size_t start, FileUse how) {
    Word rest = start ? word_after(run->walker, word, start) : *word;
    Text names = rest.text, first = path_take_name(&names);
    if (rest.kind != WORD_EXACT || first.size <= MAX_NAME_BYTES)
        run_uses(run, &rest, how);
}

void run_may_use(const Run *run, const Word *word, FileAccess access) {
    FileUse how = {.access = access};
    Text text = word->text;
    if (word->kind == WORD_UNKNOWN || word->kind == WORD_FOUND || !text.size || text.data[0] != '-')
        use_if_path(run, word, 0, how);
    else if (text.size > 2 && text.data[1] != '-' && has_any_of(text, "./") && !has_any_of(text, "="))
        use_if_path(run, word, 2, how);
    if (word->kind == WORD_UNKNOWN || has_any_of(text, "\n") || memmem(text.data, text.size, "://", 3))
        return;
    /* As in --config=FILE, @FILE, HEAD:FILE and name=@FILE. */
    for (size_t i = 0; i + 1 < text.size && i < MAX_NAME_BYTES; i++)
        if (is_one_of(text.data[i], "=@:"))
            use_if_path(run, word, i + 1, how);
}

void run_moves(const Run *run, const Word *from, const Word *to) {
    Walker *walker = run->walker;
    for (size_t i = 0; i < run->scope.folders.count && to->kind == WORD_EXACT; i++) {
        Text folder = run->scope.folders.items[i];
        Move move = {run->part, .to = path_in(folder, to->text, walker->arena)};
        if (from && from->kind == WORD_EXACT)
            move.from = path_in(folder, from->text, walker->arena);
        if (!move.to.data || !walker_spend(walker, NODE_COST + 2 * move.to.size))
            continue;
        move.to = path_normalize(move.to, walker->arena);
        buffer_add(&walker->moves, &move, sizeof move);
    }
}

/* What is left of the path once it has passed through `place`. Absent if it never does. */
static Text beyond(Text path, Text place) {
    CLEANUP(buffer_deinit) Buffer reached = {0};
    for (Text name; (name = path_take_name(&path)).data;) {
        if (text_is(name, ".."))
            reached.size =
                reached.size ? (size_t)((char *)memrchr(reached.data, '/', reached.size) - reached.data) : 0;
        else if (!text_is(name, "."))
            buffer_format(&reached, "/%.*s", TEXT_ARGS(name));
        if (text_equal(buffer_text(&reached), place))
            return path;
    }
    return NO_TEXT;
}

/* The latest move comes first, so that a path is traced back through a chain of them. */
void follow_moves(Walker *walker) {
    for (size_t i = walker->moves.size / sizeof(Move); i-- > 0;) {
        const Move *move = (Move *)walker->moves.data + i;
        for (size_t j = 0, count = walker->uses.size / sizeof(FileUse); j < count; j++) {
            FileUse use = ((FileUse *)walker->uses.data)[j];
            if (!walker_spend(walker, WORK_STEP + 16 * use.path.size))
                return;
            Text rest = use.part > move->part ? beyond(use.path, move->to) : NO_TEXT;
            if (!rest.size && !(rest.data && use.glob.data))
                continue;
            use.path = move->from.data
                           ? text_format(walker->arena, "%.*s%.*s", TEXT_ARGS(move->from), TEXT_ARGS(rest))
                           : NO_TEXT;
            add_use(walker, use);
        }
    }
}
