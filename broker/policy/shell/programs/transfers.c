/* cp, mv, ln and tar, which put files in places that their words only imply. */
#include "broker/policy/shell/programs/programs.h"

static const NameFilter EVERYTHING = {0}, THROUGH_LINKS = {.follows_links = true};

/* Where the source lands if the target is a folder. */
static Word inside(Walker *walker, const Word *folder, const Word *source) {
    if (folder->kind > WORD_NUMBERED || source->kind > WORD_NUMBERED)
        return word_unknown(NO_TEXT, false);
    return word_of(text_format(walker->arena, "%.*s/%.*s", TEXT_ARGS(folder->text),
                               TEXT_ARGS(path_last_name(source->text))));
}

/* A link stands for its target from then on, and a relative target is taken from where the link is. */
static void use_link_target(const Run *run, const Word *source, const Word *link) {
    FileUse how = {.access = ACCESS_BOTH, .recursive = true};
    if (source->kind != WORD_EXACT || link->kind != WORD_EXACT) {
        run_uses_unknown(run, ACCESS_BOTH);
        return;
    }
    Text name = path_last_name(link->text), folder = {link->text.data, (size_t)(name.data - link->text.data)};
    Word target = word_of(path_in(folder.size ? folder : TEXT("."), source->text, run->walker->arena));
    run_uses(run, target.text.data ? &target : source, how);
}

static void transfer_one(const Run *run, Behaviour behaviour, const Arguments *arguments, const Word *source,
                         const Word *target) {
    bool whole = behaviour != COPIES || arguments_find(arguments, RECURSES);
    bool replaces = arguments_have(arguments, "-T") || arguments_find(arguments, ATTACHES);
    const NameFilter *filter = arguments_find(arguments, FOLLOWS_LINKS) ? &THROUGH_LINKS : &EVERYTHING;
    run_uses(run, source,
             (FileUse){.access = behaviour == COPIES ? ACCESS_READ : ACCESS_BOTH,
                       .recursive = whole,
                       .filter = whole ? filter : NULL});
    Word landed = inside(run->walker, target, source);
    Text folder = target->kind == WORD_EXACT && run->scope.folders.count == 1
                      ? path_in(run->scope.folders.items[0], target->text, run->walker->arena)
                      : NO_TEXT;
    if (source->kind == WORD_GLOB && folder.data)
        run_uses(run, source, (FileUse){.access = ACCESS_WRITE, .recursive = whole, .lands_in = folder});
    else
        run_uses(run, &landed, (FileUse){.access = ACCESS_WRITE, .recursive = whole});
    /* A target that does not exist yet becomes the source itself. */
    Text name = path_last_name(target->text);
    bool may_be_new = arguments->operands.count == 2 && name.size && !is_listed(". ..", name);
    run_uses(run, target, (FileUse){.access = ACCESS_WRITE, .recursive = whole && (replaces || may_be_new)});
    for (const Word *place = &landed; place; place = place == &landed && may_be_new ? target : NULL) {
        if (behaviour == LINKS)
            use_link_target(run, source, place);
        if (whole)
            run_moves(run, behaviour == LINKS ? NULL : source, place);
    }
}

void run_transfer(const Run *run, const Program *program, const Arguments *arguments) {
    Behaviour behaviour = arguments_find(arguments, CHANGES_MODE) ? LINKS : program->behaviour;
    const Option *folder = arguments_find(arguments, TARGET_FOLDER);
    WordList sources = arguments->operands;
    const Word *target = folder              ? &folder->value
                         : sources.count > 1 ? &sources.items[--sources.count]
                                             : &HERE;
    if (word_is_several(target) || arguments->spills.count ||
        (target == &HERE && behaviour != LINKS && sources.count)) {
        run_uses_unknown(run, ACCESS_BOTH);
        return;
    }
    for (size_t i = 0; i < sources.count && target->text.data &&
                       walker_spend(run->walker, NODE_COST + 8 * arguments->option_count);
         i++)
        transfer_one(run, behaviour, arguments, &sources.items[i], target);
}

void run_archive(const Run *run, const Arguments *arguments) {
    bool creates = arguments_have(arguments, "-c -r -u --create"),
         lists = arguments_have(arguments, "-t --list");
    const NameFilter *filter = arguments_find(arguments, FOLLOWS_LINKS) ? &THROUGH_LINKS : &EVERYTHING;
    Run moved = *run;
    Word folder = word_of(TEXT("."));
    for (const Option *option = arguments->options; option < arguments->options + arguments->option_count;
         option++) {
        if (option->kind == GIVES_SCRIPT && has_any_of(option->value.text, ":"))
            run_doubt(run, "it may reach an archive on another machine");
        else if (option->kind == GIVES_SCRIPT && !word_is(&option->value, "-"))
            run_uses(run, &option->value,
                     (FileUse){.access = lists || arguments_have(arguments, "-x --extract") ? ACCESS_READ
                                                                                            : ACCESS_WRITE});
        if (option->kind != ENTERS_FOLDER)
            continue;
        /* Each -C counts for the operands after it, and starts from the one before. */
        if (!text_is(folder.text, "."))
            run_uses_unknown(run, ACCESS_BOTH);
        folder = option->value;
        moved.scope =
            scope_merge(run->walker, run->scope, scope_enter(run->walker, run->scope, &folder, false));
    }
    for (size_t i = 0; !lists && i < arguments->operands.count; i++)
        run_uses(&moved, &arguments->operands.items[i],
                 (FileUse){.access = ACCESS_READ, .recursive = true, .filter = filter});
    if (!creates && !lists) {
        run_uses(run, &folder, (FileUse){.access = ACCESS_WRITE, .recursive = true});
        run_moves(run, NULL, &folder);
    }
}
