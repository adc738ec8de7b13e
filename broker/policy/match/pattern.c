/*
 * The runs of text between stars must appear in order, and the earliest place for each is always the best.
 * So nothing is tried twice, and with Knuth-Morris-Pratt for each run the whole is linear.
 */
#include "broker/policy/match/pattern.h"

#include <stdint.h>

enum {
    SHORT_RUN = 256,
    WORD_BITS = 64,
};

static inline bool same(char a, char b, bool fold) {
    return a == b || (fold && ascii_lower(a) == ascii_lower(b));
}

/* How much of the run is matched after one more character. */
static inline size_t advance(Text run, const uint32_t *borders, size_t matched, char next, bool fold) {
    while (matched && !same(run.data[matched], next, fold))
        matched = borders[matched - 1];
    return matched + same(run.data[matched], next, fold);
}

static const char *search(const char *at, const char *end, Text run, uint32_t *borders, bool fold) {
    borders[0] = 0;
    for (size_t i = 1; i < run.size; i++)
        borders[i] = (uint32_t)advance(run, borders, borders[i - 1], run.data[i], fold);
    for (size_t matched = 0; at < end;)
        if ((matched = advance(run, borders, matched, *at++, fold)) == run.size)
            return at;
    return NULL;
}

/*
 * The shift-and algorithm. It has no branch that depends on the text, so on a long text it repays the cost of
 * building its table.
 */
static const char *search_in_one_word(const char *at, const char *end, Text run, bool fold) {
    uint64_t places[UINT8_MAX + 1] = {0}, matched = 0, whole = UINT64_C(1) << (run.size - 1);
    for (size_t i = 0; i < run.size; i++) {
        char lower = ascii_lower(run.data[i]);
        bool both = fold && lower >= 'a' && lower <= 'z';
        places[(uint8_t)run.data[i]] |= UINT64_C(1) << i;
        places[(uint8_t)(run.data[i] ^ (both ? 'a' - 'A' : 0))] |= UINT64_C(1) << i;
    }
    while (at < end)
        if ((matched = (matched << 1 | 1) & places[(uint8_t)*at++]) & whole)
            return at;
    return NULL;
}

/* Where the first appearance of the run ends, or NULL. */
static const char *skip_past(const char *at, const char *end, Text run, bool fold) {
    if (!run.size)
        return at;
    if (run.size <= WORD_BITS && end - at > WORD_BITS)
        return search_in_one_word(at, end, run, fold);
    while ((size_t)(end - at) >= run.size && !same(*at, run.data[0], fold))
        at++;
    if ((size_t)(end - at) < run.size)
        return NULL;
    uint32_t borders[SHORT_RUN];
    CLEANUP(memory_release)
    uint32_t *more = run.size > SHORT_RUN ? memory_new(run.size * sizeof *more) : NULL;
    return search(at, end, run, more ? more : borders, fold);
}

/* The pattern starts and ends with a star. */
static bool match_middle(const char *star, const char *last_star, const char *at, const char *end,
                         bool fold) {
    while (at && star < last_star) {
        const char *run = ++star;
        while (*star != '*')
            star++;
        at = skip_past(at, end, (Text){run, (size_t)(star - run)}, fold);
    }
    return at != NULL;
}

static bool match(Text pattern, Text subject, bool fold) {
    if (!subject.data || !pattern.data)
        return false;
    const char *first = pattern.data, *last = first + pattern.size;
    const char *at = subject.data, *end = at + subject.size;
    for (; first < last && *first != '*'; first++, at++)
        if (at == end || !same(*first, *at, fold))
            return false;
    if (first == last)
        return at == end;
    while (*--last != '*')
        if (at == end || !same(*last, *--end, fold))
            return false;
    return match_middle(first, last, at, end, fold);
}

bool pattern_restricts(Text pattern, Text subject) {
    return match(pattern, subject, true);
}

bool pattern_permits(Text pattern, Text subject) {
    return match(pattern, subject, false);
}

static bool match_any(TextList patterns, Text subject, bool fold) {
    for (size_t i = 0; i < patterns.count; i++)
        if (match(patterns.items[i], subject, fold))
            return true;
    return false;
}

bool patterns_restrict(TextList patterns, Text subject) {
    return match_any(patterns, subject, true);
}

bool patterns_permit(TextList patterns, Text subject) {
    return match_any(patterns, subject, false);
}

size_t search_cost(Text text, Text part) {
    return WORK_STEP + (part.size + text.size) * (part.size > WORD_BITS ? 3 : 1);
}

/* Only a run between two stars is searched for. */
static size_t cost_of(Text pattern, Text subject) {
    const char *star = memchr(pattern.data, '*', pattern.size);
    bool searches = star && star != memrchr(pattern.data, '*', pattern.size);
    return searches ? search_cost(subject, pattern) : WORK_STEP + pattern.size;
}

Truth patterns_match(TextList patterns, Text subject, Side side, Work *work) {
    for (size_t i = 0; subject.data && i < patterns.count; i++) {
        if (!work_spend(work, cost_of(patterns.items[i], subject)))
            return TRUTH_UNCLEAR;
        if (match(patterns.items[i], subject, side == SIDE_RESTRICTS))
            return TRUTH_YES;
    }
    return TRUTH_NO;
}

static bool is_separator(char c) {
    return c == '/' || c == '\\';
}

/* Whether the resource has a `..` segment. A colon can start a segment too, as in file:../x. */
static bool climbs(Text resource) {
    const char *at = resource.data;
    for (size_t i = 0; i + 1 < resource.size; i++)
        if (at[i] == '.' && at[i + 1] == '.' && (i == 0 || is_separator(at[i - 1]) || at[i - 1] == ':') &&
            (i + 2 == resource.size || is_separator(at[i + 2])))
            return true;
    return false;
}

Truth patterns_match_resource(TextList patterns, Text resource, Side side, Work *work) {
    if (!work_spend(work, resource.size))
        return TRUTH_UNCLEAR;
    if (!climbs(resource))
        return patterns_match(patterns, resource, side, work);
    if (side == SIDE_RESTRICTS)
        return TRUTH_YES;
    if (!work_spend(work, patterns.count * WORK_STEP))
        return TRUTH_UNCLEAR;
    return truth_of(pattern_is_literal(resource) && text_list_has(patterns, resource));
}

bool pattern_is_literal(Text pattern) {
    return !memchr(pattern.data, '*', pattern.size);
}

bool text_contains_folded(Text text, Text part) {
    return text.data && skip_past(text.data, text.data + text.size, part, true);
}
