#include "broker/policy/provenance/questions.h"

#include "broker/policy/match/pattern.h"
#include "broker/policy/provenance/tokens.h"
#include "proto/wire/json.h"

enum {
    /* For each byte that is cut into tokens, or digested. */
    READING_COST = 8,
    FIELD_COST = 40,
};

Text phrase_of_value(const Value *value, Arena *arena) {
    if (!value_is_number(value))
        return value_text(value);
    CLEANUP(buffer_deinit) Buffer digits = {0};
    value_to_json(&digits, value);
    return text_copy(arena, buffer_text(&digits));
}

/* False if they could not all be found. */
static bool find_links(Buffer *links, const Value *value, Work *work) {
    Text text = value_text(value);
    if (!work_spend(work, WORK_STEP + READING_COST * text.size))
        return false;
    Token token;
    for (Tokenizer tokenizer = {text}; tokenizer_next(&tokenizer, &token);) {
        if (token.kind != TOKEN_LINK)
            continue;
        if (links->size == MAX_PHRASES * sizeof(Text) ||
            !work_spend(work, 2 * READING_COST * token.whole.size))
            return false;
        buffer_add(links, &token.whole, sizeof(Text));
    }
    bool is_whole = true;
    for (size_t i = 0; i < value_count(value) && is_whole; i++)
        is_whole = find_links(links, value_at(value, i), work);
    for (size_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size && is_whole; i++)
        is_whole = find_links(links, &value->via.map.ptr[i].key, work) &&
                   find_links(links, &value->via.map.ptr[i].val, work);
    return is_whole;
}

static void ask_about_links(Question *question, const Value *value, size_t *phrases, Work *work,
                            Arena *arena) {
    CLEANUP(buffer_deinit) Buffer links = {0};
    if (!find_links(&links, value, work) || links.size / sizeof(Text) > MAX_PHRASES - *phrases)
        return;
    question->links = (TextList){memcpy(arena_new(arena, links.size), buffer_text(&links).data, links.size),
                                 links.size / sizeof(Text)};
    question->first_link = *phrases;
    *phrases += question->links.count;
}

void questions_add(Questions *questions, const Value *value, size_t *phrases, Work *work, Arena *arena) {
    const ProvenanceTest *test = questions->test;
    Question *question = arena_new(arena, sizeof *question);
    *question = (Question){.phrase = NO_PHRASE, .first_link = NO_PHRASE};
    if ((test->from.count || test->not_from.count) && *phrases < MAX_PHRASES) {
        Text text = phrase_of_value(value, arena);
        if (text.data && text.size <= MAX_PHRASE_BYTES && work_spend(work, 3 * READING_COST * text.size)) {
            question->text = text;
            question->phrase = (*phrases)++;
        }
    }
    if (test->links_not_from.count)
        ask_about_links(question, value, phrases, work, arena);
    *(questions->last ? &questions->last->next : &questions->first) = question;
    questions->last = question;
    questions->count++;
}

size_t questions_list_phrases(const Questions *list, bool is_shadow, Phrase *phrases, size_t count) {
    for (; list; list = list->next)
        for (const Question *question = list->first; question; question = question->next) {
            size_t end = 0;
            if (question->phrase != NO_PHRASE)
                phrases[(end = question->phrase + 1) - 1] = (Phrase){question->text, is_shadow};
            for (size_t i = 0; i < question->links.count; i++)
                phrases[(end = question->first_link + i + 1) - 1] =
                    (Phrase){question->links.items[i], is_shadow};
            count = end > count ? end : count;
        }
    return count;
}

/* Only the source's own name, in its own case, is certain. An empty one could be any. */
static Truth source_fits(Text pattern, const Sighting *sighting, Work *work) {
    if (!work_spend(work, 2 * search_cost(sighting->source, pattern)))
        return TRUTH_UNCLEAR;
    if (sighting->source.size && pattern_permits(pattern, sighting->source))
        return TRUTH_YES;
    bool might = !sighting->source.size || pattern_restricts(pattern, sighting->source) ||
                 pattern_restricts(pattern, sighting->alias);
    return might ? TRUTH_UNCLEAR : TRUTH_NO;
}

/* Text that stands where the pattern expects fields may hold any of them. */
static Truth field_fits(TextList fields, const Sighting *sighting, const DigestKey *key, Work *work) {
    for (size_t i = 0; i < fields.count; i++) {
        if (i == sighting->depth || !work_spend(work, FIELD_COST + fields.items[i].size))
            return TRUTH_UNCLEAR;
        if (digest_of_field(key, fields.items[i]) != sighting->fields[i])
            return TRUTH_NO;
    }
    return TRUTH_YES;
}

static Truth sighting_fits(const SourcePattern *pattern, const Sighting *sighting, const DigestKey *key,
                           Work *work) {
    Truth source = source_fits(pattern->source, sighting, work);
    Truth field = source == TRUTH_NO ? TRUTH_NO : field_fits(pattern->fields, sighting, key, work);
    return field == TRUTH_YES && (source != TRUTH_YES || sighting->may_be_echo) ? TRUTH_UNCLEAR : field;
}

Truth phrase_is_from(size_t phrase, SourcePatterns patterns, const Origins *origins, Work *work) {
    if (phrase == NO_PHRASE)
        return TRUTH_UNCLEAR;
    const Origin *origin = &origins->items[phrase];
    bool is_unclear = origin->is_partial;
    for (const SourcePattern *pattern = patterns.items; pattern < patterns.items + patterns.count;
         pattern++) {
        if (!work_spend(work, WORK_STEP))
            return TRUTH_UNCLEAR;
        for (const Sighting *sighting = origin->first; sighting; sighting = sighting->next) {
            Truth truth = sighting_fits(pattern, sighting, &origins->key, work);
            if (truth == TRUTH_YES)
                return truth;
            is_unclear |= truth == TRUTH_UNCLEAR;
        }
        for (const Sighting *unread = origins->unread; unread && !is_unclear; unread = unread->next)
            is_unclear = source_fits(pattern->source, unread, work) != TRUTH_NO;
    }
    return is_unclear ? TRUTH_UNCLEAR : TRUTH_NO;
}

static bool is_not_from(size_t phrase, SourcePatterns patterns, Side side, const Origins *origins,
                        Work *work) {
    Truth truth = phrase_is_from(phrase, patterns, origins, work);
    return truth == TRUTH_UNCLEAR ? truth_holds(truth, side) : truth == TRUTH_NO;
}

bool question_holds(const Questions *questions, const Question *question, const Origins *origins,
                    Work *work) {
    const ProvenanceTest *test = questions->test;
    Side side = questions->side;
    if (test->from.count && !truth_holds(phrase_is_from(question->phrase, test->from, origins, work), side))
        return false;
    if (test->not_from.count && !is_not_from(question->phrase, test->not_from, side, origins, work))
        return false;
    if (!test->links_not_from.count)
        return true;
    if (question->first_link == NO_PHRASE)
        return truth_holds(TRUTH_UNCLEAR, side);
    /* As with a list of values, one link is enough to restrict, and every one must pass to permit. */
    bool decisive = side == SIDE_RESTRICTS;
    for (size_t i = 0; i < question->links.count; i++)
        if (is_not_from(question->first_link + i, test->links_not_from, side, origins, work) == decisive)
            return decisive;
    return !decisive;
}

static bool test_holds(const Questions *questions, const Origins *origins, Work *work) {
    bool decisive = questions->side == SIDE_RESTRICTS;
    for (const Question *question = questions->first; question; question = question->next)
        if (question_holds(questions, question, origins, work) == decisive)
            return decisive;
    return !decisive;
}

bool questions_hold(const Questions *list, const Origins *origins, Work *work) {
    while (list && test_holds(list, origins, work))
        list = list->next;
    return !list;
}
