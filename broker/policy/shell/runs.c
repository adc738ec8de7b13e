/*
 * To permit, a pattern must be the very start of the command. To restrict, it is enough that the command
 * could mean the same: its options may come anywhere and in any spelling, and a word that is not known may be
 * anything.
 */
#include "broker/policy/shell/runs.h"

#include "broker/policy/match/pattern.h"
#include "broker/policy/shell/programs/programs.h"

#include <fnmatch.h>

enum {
    /* A longer word with one hyphen is one option, such as -delete, and not several letters. */
    MAX_LETTERS = 3,
};

/* Their operands are targets or tests, of which any may come first. */
#define ANY_ORDER "find make gmake ninja mvn mvnw gradle gradlew"

static TextList split(Text text, char separator, Arena *arena) {
    Text *items = arena_new(arena, (text.size / 2 + 1) * sizeof *items);
    size_t count = 0;
    for (size_t start = 0, end = 0; end <= text.size; end++) {
        if (end < text.size && text.data[end] != separator)
            continue;
        if (end > start)
            items[count++] = text_copy(arena, (Text){text.data + start, end - start});
        start = end + 1;
    }
    return (TextList){items, count};
}

const char *command_pattern_parse(Text text, Arena *arena, CommandPattern *pattern) {
    TextList words = split(text, ' ', arena);
    TextList *choices = arena_new(arena, words.count * sizeof *choices);
    *pattern = (CommandPattern){choices, words.count};
    if (!words.count || has_any_of(text, "'\"`;&<>()"))
        return "the words of one simple command, such as git push, with no quotes, lists or redirections";
    for (size_t i = 0; i < words.count; i++) {
        Text word = words.items[i];
        if (word.data[0] == '|' || word.data[word.size - 1] == '|' || strstr(word.data, "||"))
            return "one simple command; a | with no spaces gives choices for one word, as in git status|diff";
        choices[i] = split(word, '|', arena);
    }
    return NULL;
}

static bool is_anything(TextList choices) {
    return text_list_has(choices, TEXT("*"));
}

static bool permits_program(TextList choices, Text path, Work *work) {
    Text name = is_system_program(path) ? path_last_name(path) : path;
    if (is_anything(choices))
        return true;
    if (memmem(path.data, path.size, "../", 3))
        return text_list_has(choices, path);
    for (size_t i = 0; i < choices.count; i++) {
        Text subject = has_any_of(choices.items[i], "/") ? path : has_any_of(name, "/") ? NO_TEXT : name;
        if (patterns_match((TextList){&choices.items[i], 1}, subject, SIDE_PERMITS, work) == TRUTH_YES)
            return true;
    }
    return false;
}

static bool permits(const CommandPattern *pattern, const CommandPart *part, Work *work) {
    if (pattern->count == 1 && is_anything(pattern->words[0]))
        return true;
    if (part->doubt || !permits_program(pattern->words[0], part->words[0].text, work))
        return false;
    for (size_t i = 1; i < pattern->count; i++) {
        const Word *word = i < part->word_count ? &part->words[i] : NULL;
        /* A * at the end also stands for no word. */
        if (i + 1 == pattern->count && is_anything(pattern->words[i]))
            return true;
        if (!word || word->kind != WORD_EXACT ||
            patterns_match(pattern->words[i], word->text, SIDE_PERMITS, work) != TRUTH_YES)
            return false;
    }
    return true;
}

/* Whether a word that is not exact may turn out to be this. */
static bool may_become(const Word *word, Text choice, Work *work) {
    if (word->kind == WORD_GLOB && pattern_is_literal(choice) && !word->splits)
        return !work_spend(work, word->glob.size * choice.size) ||
               fnmatch(word->glob.data, choice.data, 0) == 0;
    if (word->kind == WORD_FOUND || word->kind == WORD_PIPE)
        return choice.data[0] != '-';
    size_t known = 0;
    while (known < word->text.size &&
           !(word->kind != WORD_UNKNOWN && is_one_of(word->text.data[known], "0*?[")))
        known++;
    size_t fixed = strcspn(choice.data, "*"), shared = known < fixed ? known : fixed;
    return word->splits || text_equal_folded((Text){word->text.data, shared}, (Text){choice.data, shared});
}

static bool may_be(const Word *word, Text choice, Work *work) {
    return patterns_match((TextList){&choice, 1}, word->text, SIDE_RESTRICTS, work) != TRUTH_NO ||
           (word->kind != WORD_EXACT && may_become(word, choice, work));
}

/* Whether the word is this one option: alone, with a value, shortened, or among other letters. */
static bool spells(const Word *word, Text option, Work *work) {
    Text text = word->text;
    if (!work_spend(work, WORK_STEP + text.size) ||
        (word->kind != WORD_EXACT && may_become(word, option, work)))
        return true;
    if (text.size < 2 || text.data[0] != '-')
        return false;
    const char *equals = memchr(text.data, '=', text.size);
    Text name = {text.data, equals ? (size_t)(equals - text.data) : text.size};
    if (pattern_permits(option, text) || pattern_permits(option, name))
        return true;
    if (text.data[1] == '-')
        return name.size > 2 && text_starts_with(option, name);
    size_t letters = name_length(text_from(text, 1));
    return option.size == 2 && option.data[1] != '-' &&
           (memchr(text.data + 1, option.data[1], letters) ||
            (word->kind == WORD_UNKNOWN && letters + 1 == text.size));
}

static bool has_spelling(WordList words, Text option, Work *work) {
    for (size_t i = 0; i < words.count; i++)
        if (spells(&words.items[i], option, work))
            return true;
    return false;
}

static bool has_one_option(Text program, WordList words, Text option, Work *work) {
    static const struct {
        const char *programs;
        const char *spellings[3];
    } SAME[] = {{"rm cp", {"-r", "-R", "--recursive"}},
                {"chmod chown chgrp", {"-R", "--recursive"}},
                {"rm cp mv ln git", {"-f", "--force"}}};
    for (size_t i = 0; i < COUNT_OF(SAME); i++) {
        bool is_among = false, is_found = false;
        for (size_t j = 0; j < 3 && SAME[i].spellings[j] && is_listed(SAME[i].programs, program); j++) {
            is_among |= text_is(option, SAME[i].spellings[j]);
            is_found |= has_spelling(words, text_of(SAME[i].spellings[j]), work);
        }
        if (is_among)
            return is_found;
    }
    return has_spelling(words, option, work);
}

static bool has_option(Text program, WordList words, Text option, Work *work) {
    if (option.data[1] == '-' || option.size > 1 + MAX_LETTERS || option.size == 2 ||
        !pattern_is_literal(option))
        return has_one_option(program, words, option, work);
    for (size_t i = 1; i < option.size; i++)
        if (!has_one_option(program, words, (Text){(char[]){'-', option.data[i], 0}, 2}, work))
            return false;
    return true;
}

static bool is_option(Text text) {
    return text.size > 1 && text.data[0] == '-';
}

static bool has_any_option(Text program, WordList words, TextList choices, Work *work) {
    for (size_t i = 0; i < choices.count; i++)
        if (is_option(choices.items[i]) && has_option(program, words, choices.items[i], work))
            return true;
    return false;
}

/*
 * Takes the words up to one that matches. A subcommand must come first, though options and what may be their
 * values can stand before it.
 */
static bool take_operand(WordList *words, TextList choices, bool is_subcommand, Work *work) {
    for (size_t i = 0; i < words->count; i++) {
        const Word *word = &words->items[i];
        for (size_t j = 0; j < choices.count; j++) {
            if (!is_option(choices.items[j]) && may_be(word, choices.items[j], work)) {
                *words = words_from(*words, i + !word_is_several(word));
                return true;
            }
        }
        bool may_be_value = i && (word_may_be_option(word - 1) ||
                                  (is_option(word[-1].text) && !has_any_of(word[-1].text, "=")));
        if (is_subcommand && word->kind == WORD_EXACT && !is_option(word->text) && !may_be_value &&
            !text_starts_with(word->text, TEXT("+")))
            return false;
    }
    return false;
}

static bool restricts(const CommandPattern *pattern, const CommandPart *part, Work *work) {
    Text path = part->words[0].text, program = path_last_name(path);
    bool is_named = false;
    for (size_t i = 0; i < pattern->words[0].count && !is_named; i++) {
        Text choice = pattern->words[0].items[i], name = path_last_name(choice);
        /* A path can be spelled in many ways, so only a pattern for a whole folder is matched as one. */
        is_named = text_is(name, "*")
                       ? may_be(&part->words[0], choice, work)
                       : patterns_match((TextList){&name, 1}, program, SIDE_RESTRICTS, work) != TRUTH_NO;
    }
    if (!is_named)
        return false;
    WordList all = {part->words + 1, part->word_count - 1}, rest = all;
    bool has_subcommands =
        !work_spend(work, 10 * NODE_COST) || program_named(program)->behaviour == WORKS_ON_ANYTHING;
    for (size_t i = 1; i < pattern->count; i++) {
        TextList choices = pattern->words[i];
        if (has_any_option(program, all, choices, work) || (i + 1 == pattern->count && is_anything(choices)))
            continue;
        if (!work_spend(work, WORK_STEP * rest.count * choices.count))
            return true;
        if (!take_operand(&rest, choices,
                          has_subcommands && rest.count == all.count && !is_listed(ANY_ORDER, program), work))
            return false;
    }
    return true;
}

Truth command_matches(CommandPatterns patterns, const CommandPart *part, Side side, Work *work) {
    for (size_t i = 0; i < patterns.count; i++) {
        if (!work_spend(work, WORK_STEP * patterns.items[i].words[0].count + 4 * part->words[0].text.size))
            return TRUTH_UNCLEAR;
        if ((side == SIDE_PERMITS ? permits : restricts)(&patterns.items[i], part, work))
            return TRUTH_YES;
    }
    return part->doubt ? TRUTH_UNCLEAR : TRUTH_NO;
}
