#include "broker/policy/match/pattern.h"
#include "broker/policy/match/pattern_index.h"
#include "tests/support/dice.h"
#include "tests/unit/policy_fixture.h"

#include <fnmatch.h>

SUITE(policy_patterns);

static Text random_word(Dice *dice, const char *alphabet, size_t longest) {
    size_t size = dice_below(dice, longest + 1);
    char *word = arena_new(scratch_arena(), size + 1);
    for (size_t i = 0; i < size; i++)
        word[i] = alphabet[dice_below(dice, strlen(alphabet))];
    return (Text){word, size};
}

Test(policy_patterns, agree_with_fnmatch) {
    Dice dice = dice_seeded(1);
    for (int round = 0; round < 100000; round++) {
        Text pattern = random_word(&dice, "aaabB**", 9),
             subject = random_word(&dice, "aaabB", round % 8 ? 12 : 150);
        require(pattern_permits(pattern, subject) == !fnmatch(pattern.data, subject.data, 0), "%s on %s",
                pattern.data, subject.data);
        require(pattern_restricts(pattern, subject) == !fnmatch(pattern.data, subject.data, FNM_CASEFOLD),
                "%s on %s, in any case", pattern.data, subject.data);
        scratch_clear();
    }
}

Test(policy_patterns, have_no_other_wildcard_and_match_nothing_absent) {
    cr_assert_not(pattern_restricts(TEXT("a?"), TEXT("ab")));
    cr_assert_not(pattern_restricts(TEXT("[a]"), TEXT("a")));
    cr_assert_not(pattern_restricts(TEXT("É"), TEXT("é")));
    cr_assert_not(pattern_restricts(TEXT("*"), NO_TEXT));
    cr_assert(pattern_permits(TEXT("*"), TEXT("")));
    cr_assert(pattern_permits(TEXT("a*b"), TEXT("a\0\n/b")));
}

/* Quadratic matching would take minutes over these. */
Test(policy_patterns, long_runs_are_found_in_long_subjects) {
    Text pattern = text_of(formatted("*%sb*", repeated("a", 100000)));
    const char *subject = repeated("A", 4000000);
    cr_assert_not(pattern_restricts(pattern, text_of(subject)));
    cr_assert(pattern_restricts(pattern, text_of(formatted("%sBc", subject))));
}

static Truth resource_match(const char *pattern, const char *resource, Side side) {
    Text text = text_of(pattern);
    return patterns_match_resource((TextList){&text, 1}, text_of(resource), side, &(Work){10000});
}

Test(policy_patterns, a_resource_that_climbs_could_be_anything) {
    const char *climbing[] = {"doc:a/../b", "doc:a/..", "doc:../b", "..", "doc:a\\..\\b"};
    for (size_t i = 0; i < COUNT_OF(climbing); i++) {
        cr_assert_eq(resource_match("other", climbing[i], SIDE_RESTRICTS), TRUTH_YES, "%s", climbing[i]);
        cr_assert_eq(resource_match("*", climbing[i], SIDE_PERMITS), TRUTH_NO, "%s", climbing[i]);
        cr_assert_eq(resource_match(climbing[i], climbing[i], SIDE_PERMITS), TRUTH_YES, "%s", climbing[i]);
    }
    cr_assert_eq(resource_match("doc:*/..", "doc:*/..", SIDE_PERMITS), TRUTH_NO);
    cr_assert_eq(resource_match("doc:*", "doc:a..b/.../..c", SIDE_PERMITS), TRUTH_YES);
}

static bool is_selected(Selection selection, size_t entry) {
    for (size_t i = 0; i < selection.count; i++) {
        require(!i || selection.entries[i - 1] < selection.entries[i], "out of order");
        if (selection.entries[i] == entry)
            return true;
    }
    return false;
}

Test(policy_patterns, a_sieve_misses_nothing) {
    Dice dice = dice_seeded(2);
    PatternIndex index = {0};
    Text patterns[300];
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        patterns[i] = random_word(&dice, "abcC*", 6);
        pattern_index_add(&index, i / 2, patterns[i], scratch_arena());
    }
    for (int round = 0; round < 1000; round++) {
        Text name = random_word(&dice, "abBc", 8);
        Selection selection = pattern_index_select(&index, name, scratch_arena());
        for (size_t i = 0; i < COUNT_OF(patterns); i++)
            require(!pattern_restricts(patterns[i], name) || is_selected(selection, i / 2), "%s on %s",
                    patterns[i].data, name.data);
    }
}

Test(policy_patterns, a_sieve_leaves_out_entries_for_other_names) {
    PatternIndex index = {0};
    for (size_t i = 0; i < 1000; i++) {
        pattern_index_add(&index, i, text_of(formatted("tool_%03zu", i)), scratch_arena());
        pattern_index_add(&index, i, text_of(formatted("server%03zu_*", i)), scratch_arena());
        pattern_index_add(&index, i, text_of(formatted("*_verb%03zu_*", i)), scratch_arena());
    }
    cr_assert_eq(pattern_index_select(&index, TEXT("search"), scratch_arena()).count, 0);
    Selection selection = pattern_index_select(&index, TEXT("SERVER999_verb007_x"), scratch_arena());
    cr_assert_eq(selection.count, 2);
    cr_assert(selection.entries[0] == 7 && selection.entries[1] == 999);
}

Test(policy_patterns, a_swamped_sieve_selects_everything) {
    PatternIndex index = {0};
    for (size_t i = 0; i < 10000; i++)
        pattern_index_add(&index, i, i ? TEXT("*a*") : TEXT("*b"), scratch_arena());
    Text name = text_of(formatted("%sb", repeated("a", 127)));
    cr_assert_eq(pattern_index_select(&index, name, scratch_arena()).count, 10000);
}
