#include "broker/policy/shell/file_patterns.h"

#include "broker/policy/match/path.h"
#include "broker/policy/match/pattern.h"
#include "broker/policy/shell/walk/walker.h"

typedef enum PatternKind {
    ANYWHERE,
    FROM_ROOT,
    VARIABLE,
} PatternKind;

typedef struct FilePattern {
    PatternKind kind;
    bool excepts;
    Text names;
    Text real_names; /* from the root: the same, after the links before its first wildcard */
} FilePattern;

struct FileMatcher {
    Side side;
    size_t count;
    FilePattern patterns[];
};

const char *file_pattern_check(Text text) {
    text = text_from(text, text.size && text.data[0] == '!');
    if (!text.size || text_is(text, "$") || (text.data[0] == '~' && !path_is_from_home(text)))
        return "a name, a path that starts with / or ~/, or a $VARIABLE";
    if (text.data[0] == '$' && has_any_of(text, "/{"))
        return "a path that starts with / or ~/, as variables are not expanded";
    if (memmem(text.data, text.size, "**", 2))
        return "written without **: a name matches in any folder, and a folder stands for all that is in it";
    for (Text name; (name = path_take_name(&text)).data;)
        if (is_listed(". ..", name))
            return "written without . or ..: to name one folder, start with / or ~/";
    return NULL;
}

static void look_up(FilePattern *pattern, Files *files, Arena *arena, Work *work) {
    Text fixed = pattern->names, rest = TEXT("");
    const char *star = memchr(fixed.data, '*', fixed.size);
    if (star) {
        fixed.size =
            (size_t)((const char *)memrchr(fixed.data, '/', (size_t)(star - fixed.data)) + 1 - fixed.data);
        rest = text_from(pattern->names, fixed.size);
    }
    Text real = files_real_path(files, fixed, work), written = text_or(files_absolute(files, fixed), real);
    pattern->names = written.data ? path_in(written, rest, arena) : NO_TEXT;
    pattern->real_names = real.data ? path_in(real, rest, arena) : NO_TEXT;
}

const FileMatcher *file_matcher_new(TextList patterns, Side side, Files *files, Arena *arena, Work *work) {
    if (!work_spend(work, patterns.count * NODE_COST))
        return NULL;
    FileMatcher *matcher = arena_new(arena, sizeof *matcher + patterns.count * sizeof(FilePattern));
    matcher->side = side;
    matcher->count = patterns.count;
    for (size_t i = 0; i < patterns.count; i++) {
        FilePattern *pattern = &matcher->patterns[i];
        pattern->excepts = patterns.items[i].data[0] == '!';
        Text text = text_from(patterns.items[i], pattern->excepts);
        pattern->kind = text.data[0] == '$' ? VARIABLE : is_one_of(text.data[0], "/~") ? FROM_ROOT : ANYWHERE;
        pattern->names = text_from(text, pattern->kind == VARIABLE);
        if (pattern->kind == FROM_ROOT)
            look_up(pattern, files, arena, work);
    }
    return matcher;
}

TextList file_matcher_names(const FileMatcher *matcher, Arena *arena) {
    Text *names = arena_new(arena, matcher->count * sizeof *names);
    size_t count = 0;
    for (const FilePattern *pattern = matcher->patterns; pattern < matcher->patterns + matcher->count;
         pattern++) {
        Text name = path_last_name(pattern->names);
        if (pattern->kind != VARIABLE && pattern->excepts != (matcher->side == SIDE_RESTRICTS) && name.size &&
            !text_list_has((TextList){names, count}, name))
            names[count++] = name;
    }
    return (TextList){names, count};
}

/* Whether the path starts with the pattern's names. With `above`, it may also end before they do. */
static bool starts_with_names(Text path, Text names, bool restricts, bool above) {
    for (Text wanted; (wanted = path_take_name(&names)).data;) {
        Text name = path_take_name(&path);
        if (!name.data)
            return above;
        if (!(restricts ? pattern_restricts : pattern_permits)(wanted, name))
            return false;
    }
    return true;
}

static Truth pattern_matches(const FilePattern *pattern, Text path, bool restricts, bool recursive) {
    bool above = restricts && recursive;
    if (pattern->kind == FROM_ROOT) {
        if (pattern->names.data && starts_with_names(path, pattern->names, restricts, above))
            return TRUTH_YES;
        if (!pattern->real_names.data)
            return pattern->names.data ? TRUTH_NO : TRUTH_UNCLEAR;
        return truth_of(starts_with_names(path, pattern->real_names, restricts, above));
    }
    for (; pattern->kind == ANYWHERE && path.size > 1; path_take_name(&path))
        if (starts_with_names(path, pattern->names, restricts, above))
            return TRUTH_YES;
    return TRUTH_NO;
}

/*
 * The last pattern that matches decides. A `!` pattern has the opposite effect: it permits in `when`, and
 * restricts in `unless`.
 */
static Truth path_matches(const FileMatcher *matcher, Text path, bool recursive, Work *work) {
    if (!path.data)
        return TRUTH_UNCLEAR;
    for (size_t i = matcher->count; i-- > 0;) {
        const FilePattern *pattern = &matcher->patterns[i];
        bool restricts = (matcher->side == SIDE_RESTRICTS) != pattern->excepts;
        if (!work_spend(work, WORK_STEP + path.size + pattern->names.size))
            return TRUTH_UNCLEAR;
        Truth truth = pattern_matches(pattern, path, restricts, recursive);
        if (truth == TRUTH_YES)
            return truth_of(!pattern->excepts);
        if (truth == TRUTH_UNCLEAR && restricts)
            return TRUTH_UNCLEAR;
    }
    return TRUTH_NO;
}

/*
 * Every place that the path leads to must be permitted. To restrict, any is enough, or the path's own text.
 */
Truth file_matches(const FileMatcher *matcher, const Reached *file, Text *decider, Work *work) {
    *decider = file->written;
    if (!matcher || !file->written.data)
        return TRUTH_UNCLEAR;
    Truth usual = truth_of(matcher->side == SIDE_PERMITS);
    for (size_t i = 0; i < file->places.count; i++) {
        Truth truth = path_matches(matcher, file->places.items[i], file->recursive, work);
        if (truth != usual) {
            *decider = text_or(file->places.items[i], file->written);
            return truth;
        }
    }
    if (matcher->side == SIDE_PERMITS || text_list_has(file->places, file->written))
        return usual;
    return path_matches(matcher, file->written, file->recursive, work);
}

Truth variable_matches(const FileMatcher *matcher, Text name, Work *work) {
    for (size_t i = matcher ? matcher->count : 0; i-- > 0;) {
        const FilePattern *pattern = &matcher->patterns[i];
        if (!work_spend(work, WORK_STEP + name.size))
            return TRUTH_UNCLEAR;
        if (pattern->kind == VARIABLE && pattern_permits(pattern->names, name))
            return truth_of(!pattern->excepts);
    }
    return matcher ? TRUTH_NO : TRUTH_UNCLEAR;
}
