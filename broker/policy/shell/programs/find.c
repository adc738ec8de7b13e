/* `find`: the paths that it reaches, and the commands and files of its actions. */
#include "broker/policy/shell/walk/walker.h"

#define TAKES_ONE                                                                                            \
    "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type "       \
    "-xtype "                                                                                                \
    "-maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -fstype -samefile -newer -anewer "  \
    "-cnewer -newermt -newerat -newerct -mtime -atime -ctime -mmin -amin -cmin -used -context -printf"

typedef struct Finder {
    const Run *run;
    WordList rest;
    FileSearch search;
    Buffer names;      /* of Text: the globs of -name so far */
    bool names_decide; /* whatever an action meets has matched one of them */
    bool prints_paths;
    bool follows_links;
} Finder;

static bool is_name_test(WordList words, size_t at) {
    return at + 1 < words.count && word_is(&words.items[at], "-name -iname") &&
           words.items[at + 1].kind == WORD_EXACT && !text_starts_with(words.items[at + 1].text, TEXT("-")) &&
           !(at && word_is(&words.items[at - 1], "! -not"));
}

/* True of `A -name X B`, and of alternatives that are all names. Anything else may reach any name. */
static bool do_names_decide(WordList words) {
    for (size_t i = 0; i < words.count; i++) {
        const Word *word = &words.items[i];
        if (word_is(word, ",") ||
            (word_is(word, "! -not") && i + 1 < words.count && word_is(word + 1, "( ! -not")) ||
            (word_is(word, "-o -or") &&
             !(i >= 2 && is_name_test(words, i - 2) && is_name_test(words, i + 1))))
            return false;
    }
    return true;
}

/* Most programs follow a link that they are handed. */
static Word found_so_far(const Finder *finder, bool is_handed_on) {
    Walker *walker = finder->run->walker;
    FileSearch *search = memcpy(arena_new(walker->arena, sizeof *search), &finder->search, sizeof *search);
    search->filter.follows_links = is_handed_on || finder->follows_links;
    if (finder->names_decide)
        search->filter.only =
            (TextList){walker_keep(walker, &finder->names), finder->names.size / sizeof(Text)};
    return (Word){.kind = WORD_FOUND, .text = TEXT(""), .search = search};
}

/* The command ends at `;`, or at `{} +`. A word that is not known might be either. */
static void read_command(Finder *finder, bool in_place) {
    const Run *run = finder->run;
    WordList command = {finder->rest.items, 0};
    bool may_have_ended = false;
    for (const Word *word = command.items; command.count < finder->rest.count; word++, command.count++) {
        if (word_is(word, ";") || (command.count && word_is(word, "+") && word_is(word - 1, "{}")))
            break;
        if (word->splits || (may_have_ended && word_is(word, "-exec -execdir -ok -okdir -delete")) ||
            (may_have_ended && word_may_be_option(word)))
            run_doubt(run, UNKNOWN_OPTION);
        may_have_ended |= word_may_be_option(word);
    }
    finder->rest = words_from(finder->rest, command.count + 1);
    Word found = in_place ? word_unknown(NO_TEXT, false) : found_so_far(finder, true);
    found.text = in_place ? TEXT("./") : found.text;
    if (command.count)
        run_inner(run, words_with(run->walker, command, TEXT("{}"), &found),
                  in_place ? scope_in(run->walker, NO_TEXT) : run->scope, NULL);
}

/* Takes the value of a test or an action. */
static const Word *take_value(Finder *finder) {
    const Word *value = finder->rest.items;
    finder->rest = words_from(finder->rest, 1);
    if (value && value->splits)
        run_doubt(finder->run, UNKNOWN_OPTION);
    return value;
}

static void read_primary(Finder *finder) {
    const Run *run = finder->run;
    const Word *word = finder->rest.items, *value = NULL;
    finder->rest = words_from(finder->rest, 1);
    finder->prints_paths &= !word_is(word, "-printf -ls -exec -execdir -ok -okdir");
    if (word_is(word, "-exec -execdir -ok -okdir")) {
        read_command(finder, word_is(word, "-execdir -okdir"));
    } else if (word_is(word, "-delete")) {
        Word found = found_so_far(finder, false);
        run_uses(run, &found, (FileUse){.access = ACCESS_WRITE});
    } else if (word_is(word, "-fprint -fprint0 -fprintf -fls") && (value = take_value(finder))) {
        run_uses(run, value, (FileUse){.access = ACCESS_WRITE});
        if (word_is(word, "-fprintf"))
            take_value(finder);
    } else if (word_is(word, "-files0-from") || word_may_be_option(word)) {
        run_doubt(run, UNKNOWN_OPTION);
    } else if (word_is(word, "-print -print0")) {
        /* It prints what the tests so far have passed, whatever comes after. */
        finder->names_decide &= !finder->rest.count;
    } else if (word_is(word, TAKES_ONE)) {
        value = take_value(finder);
        if (is_name_test(run->arguments, (size_t)(word - run->arguments.items)))
            buffer_add(&finder->names, &value->text, sizeof(Text));
    }
}

static bool is_root(const Word *word) {
    return !text_starts_with(word->text, TEXT("-")) && !word_is(word, "( ! ,");
}

/* One unknown word can be -exec, but then something must end the command. */
static void check_roots(const Finder *finder) {
    bool may_be_action = false;
    for (size_t i = 0; i < finder->run->arguments.count; i++) {
        const Word *word = &finder->run->arguments.items[i];
        if (word->splits || (may_be_action && (word_is(word, "; +") || word_may_be_option(word))))
            run_doubt(finder->run, UNKNOWN_OPTION);
        if (word < finder->search.roots + finder->search.root_count && word_may_be_option(word)) {
            may_be_action = true;
            run_uses_unknown(finder->run, ACCESS_WRITE);
        }
    }
}

void run_find(const Run *run) {
    Finder finder = {run, run->arguments, .names_decide = do_names_decide(run->arguments),
                     .prints_paths = true};
    while (finder.rest.count && word_is(finder.rest.items, "-H -L -P -E -X -d -s -x -- -O1 -O2 -O3"))
        finder.rest = words_from(finder.rest, 1);
    for (finder.search.roots = finder.rest.items; finder.rest.count && is_root(finder.rest.items);
         finder.rest = words_from(finder.rest, 1))
        finder.search.root_count++;
    check_roots(&finder);
    if (!finder.search.root_count)
        finder.search = (FileSearch){&HERE, 1};
    for (size_t i = 0; i < run->arguments.count; i++)
        finder.follows_links |= word_is(&run->arguments.items[i], "-L -follow");
    while (finder.rest.count && walker_spend(run->walker, 4 * NODE_COST))
        read_primary(&finder);
    if (finder.prints_paths && !run_part(run)->doubt)
        run_prints(run, found_so_far(&finder, true));
    buffer_deinit(&finder.names);
}
