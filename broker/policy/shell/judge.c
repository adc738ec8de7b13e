#include "broker/policy/index.h"
#include "broker/policy/shell/examined.h"
#include "broker/policy/shell/file_patterns.h"
#include "broker/policy/shell/walk/walker.h"

static const ArgumentPath *file_arguments(Inspection *inspection) {
    if (!inspection->file_arguments) {
        const Call *call = inspection->call;
        ToolEntry entry = policy_tool_entry(inspection->policy, call->tool, call->alias, inspection->arena);
        inspection->file_arguments = memcpy(arena_new(inspection->arena, sizeof entry.file_arguments),
                                            entry.file_arguments, sizeof entry.file_arguments);
    }
    return inspection->file_arguments;
}

/* A value that is no text, for an argument that a tool might read in either of two spellings. */
static const Value AMBIGUOUS = {.type = MSGPACK_OBJECT_BOOLEAN};

static const Value *file_argument(Inspection *inspection, FileArgument kind) {
    const ArgumentPath *path = &file_arguments(inspection)[kind];
    const Value *args = inspection->call->args;
    return !path->count ? NULL : argument_is_ambiguous(path, args) ? &AMBIGUOUS : argument_at(path, args);
}

/* Without the `/.` or `/` that joining leaves at the end. */
static Text absolute_folder(Inspection *inspection, Text path) {
    Text folder = files_absolute(inspection->files, path);
    if (folder.data && (text_is(path, ".") || text_is(path, "~")))
        folder.size -= text_is(path, ".") ? 2 : 1;
    return folder.data && !folder.size ? TEXT("/") : folder;
}

static StartFolders start_of(Inspection *inspection) {
    const Value *directory = file_argument(inspection, DIRECTORY_ARG);
    Text folder = !directory || text_is(value_text(directory), "") ? TEXT(".") : value_text(directory);
    /* Whether `..` is resolved as text or on the disk is up to the tool. */
    bool is_clear = folder.data && !memmem(folder.data, folder.size, "/..", 3);
    return (StartFolders){is_clear ? absolute_folder(inspection, folder) : NO_TEXT,
                          absolute_folder(inspection, TEXT("~"))};
}

static Examined *examine(Inspection *inspection, const Value *value, FileArgument kind) {
    Examined **tail = &inspection->examined;
    for (; *tail; tail = &(*tail)->next)
        if (!work_spend(&inspection->work, WORK_STEP) || ((*tail)->value == value && (*tail)->kind == kind))
            return (*tail)->value == value && (*tail)->kind == kind ? *tail : NULL;
    Arena *arena = inspection->arena;
    Work *work = &inspection->work;
    StartFolders start = start_of(inspection);
    Examined *examined = *tail = arena_new(arena, sizeof *examined);
    *examined = (Examined){value, kind};
    if (kind == COMMAND_ARG)
        examined->effects = effects_of_command(value, start, arena, work);
    else if (kind == PATCH_ARG)
        examined->effects = effects_of_patch(value, start, arena, work);
    else
        examined->effects =
            effects_of_paths(value, kind == READS_ARG ? ACCESS_READ : ACCESS_WRITE, start, arena, work);
    return examined;
}

static Truth decided_by(Inspection *inspection, const CommandPart *part, Text file, Truth truth) {
    inspection->decider = (Decider){part, file};
    return truth;
}

/* `git checkout FILE` is also `git checkout -- FILE`. */
static Truth restore_matches(const CommandPart *part, CommandPatterns patterns, Inspection *inspection) {
    Word words[] = {part->words[0], word_of(TEXT("checkout")), word_of(TEXT("--")),
                    part->words[part->word_count - 1]};
    CommandPart restore = {.words = words, .word_count = COUNT_OF(words)};
    Truth truth = command_matches(patterns, &restore, SIDE_RESTRICTS, &inspection->work);
    return truth == TRUTH_YES ? file_exists_at(part->restores, inspection->files, &inspection->work) : truth;
}

Truth judge_commands(const Value *command, CommandPatterns patterns, Side side, Inspection *inspection) {
    const Examined *examined = examine(inspection, command, COMMAND_ARG);
    if (!examined)
        return TRUTH_UNCLEAR;
    const Effects *effects = &examined->effects;
    if (effects->unclear)
        return decided_by(inspection, effects->parts, NO_TEXT, TRUTH_UNCLEAR);
    Truth usual = truth_of(side == SIDE_PERMITS);
    for (const CommandPart *part = effects->parts; part < effects->parts + effects->part_count; part++) {
        if (!part->word_count || (side == SIDE_PERMITS && part->needs_no_permission))
            continue;
        Truth truth = command_matches(patterns, part, side, &inspection->work);
        if (truth == TRUTH_NO && side == SIDE_RESTRICTS && part->restores.data)
            truth = restore_matches(part, patterns, inspection);
        if (truth != usual)
            return decided_by(inspection, part, NO_TEXT, truth);
    }
    return effects->part_count ? usual : TRUTH_NO;
}

static Truth judge_variables(const Effects *effects, const FileMatcher *matcher, Inspection *inspection) {
    for (const CommandPart *part = effects->parts; part < effects->parts + effects->part_count; part++) {
        for (size_t i = 0; i < part->variables.count; i++) {
            Text name = part->variables.items[i];
            Truth truth = variable_matches(matcher, name, &inspection->work);
            if (truth != TRUTH_NO)
                return decided_by(inspection, part, text_format(inspection->arena, "$%.*s", TEXT_ARGS(name)),
                                  truth);
        }
    }
    return TRUTH_NO;
}

static Truth judge_reached(const Effects *effects, Reach reach, const FileMatcher *matcher, FileAccess access,
                           Side side, Inspection *inspection) {
    Truth usual = truth_of(side == SIDE_PERMITS);
    /* While the worker has questions to answer, the outcome is thrown away. */
    for (size_t i = 0; i < reach.count && !files_are_missing(inspection->files); i++) {
        const Reached *file = &reach.items[i];
        Text path = NO_TEXT;
        Truth truth = file->access & access ? file_matches(matcher, file, &path, &inspection->work) : usual;
        if (truth != usual)
            return decided_by(inspection, &effects->parts[file->part], path, truth);
    }
    return usual;
}

static Truth judge_reach(Examined *examined, const FileMatcher *matcher, FileAccess access, Side side,
                         Inspection *inspection) {
    const Effects *effects = &examined->effects;
    if (!examined->has_reach)
        examined->reach = reach_of(effects, inspection->files, inspection->arena, &inspection->work);
    examined->has_reach = true;
    Truth usual = truth_of(side == SIDE_PERMITS);
    Truth truth = judge_reached(effects, examined->reach, matcher, access, side, inspection);
    if (truth == usual && matcher && examined->reach.large && !files_are_missing(inspection->files)) {
        Reach beyond = reach_beyond(examined->reach.large, file_matcher_names(matcher, inspection->arena),
                                    access, inspection->files, inspection->arena, &inspection->work);
        truth = judge_reached(effects, beyond, matcher, access, side, inspection);
    }
    if (truth != usual)
        return truth;
    return side == SIDE_RESTRICTS && access & ACCESS_READ ? judge_variables(effects, matcher, inspection)
                                                          : usual;
}

Truth judge_files(TextList patterns, FileAccess access, Side side, Inspection *inspection) {
    static const Value WORKING_FOLDER = {.type = MSGPACK_OBJECT_STR, .via.str = {1, "."}};
    Truth usual = truth_of(side == SIDE_PERMITS), truth = TRUTH_NO;
    const FileMatcher *matcher = NULL;
    for (FileArgument kind = COMMAND_ARG; kind < DIRECTORY_ARG; kind++) {
        if (!file_arguments(inspection)[kind].count)
            continue;
        const Value *value = file_argument(inspection, kind);
        /* Tools that search or list take the working folder when they are given no path. */
        Examined *examined = examine(inspection, value || kind != READS_ARG ? value : &WORKING_FOLDER, kind);
        if (!examined)
            return TRUTH_UNCLEAR;
        if (examined->effects.unclear)
            return decided_by(inspection, examined->effects.parts, NO_TEXT, TRUTH_UNCLEAR);
        if (!matcher)
            matcher =
                file_matcher_new(patterns, side, inspection->files, inspection->arena, &inspection->work);
        if ((truth = judge_reach(examined, matcher, access, side, inspection)) != usual)
            break;
    }
    return truth;
}

bool files_are_masked(Inspection *inspection, bool all_hidden) {
    for (FileArgument kind = 0; kind < FILE_ARGUMENT_COUNT; kind++) {
        const ArgumentPath *path = &file_arguments(inspection)[kind];
        if (path->count && (all_hidden || argument_is_masked(path, inspection->call->args)))
            return true;
    }
    return false;
}
