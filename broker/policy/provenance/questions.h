/*
 * The tests `from`, `not_from` and `links_not_from`. Planning a call has no state, so it only writes down the
 * questions that they raise. The ledger searches for the phrases, and deciding the call reads the answers.
 */
#pragma once

#include "broker/policy/match/work.h"
#include "broker/policy/provenance/search.h"

/* `tool:read_mail#sender.address` */
typedef struct SourcePattern {
    Text source;
    TextList fields; /* none for the whole value */
} SourcePattern;

typedef struct SourcePatterns {
    const SourcePattern *items;
    size_t count;
} SourcePatterns;

typedef struct ProvenanceTest {
    Text argument; /* its path */
    SourcePatterns from, not_from, links_not_from;
} ProvenanceTest;

/*
 * One of the values at a test's path. Each phrase is a place in Origins.items, or NO_PHRASE if it is unclear.
 */
#define NO_PHRASE SIZE_MAX
typedef struct Question {
    struct Question *next;
    Text text;
    size_t phrase;
    TextList links;
    size_t first_link; /* the others follow it */
} Question;

/* The questions of one test. A condition has a list of these. */
typedef struct Questions {
    const struct Questions *next;
    const ProvenanceTest *test;
    Side side;
    Question *first, *last;
    size_t count;
} Questions;

/* Absent for a value that is neither text nor a number. */
Text phrase_of_value(const Value *value, Arena *arena);
/* `phrases` counts those of the whole call. */
void questions_add(Questions *questions, const Value *value, size_t *phrases, Work *work, Arena *arena);
/* Puts each phrase of the list in its place, and returns a count that takes in the last. */
size_t questions_list_phrases(const Questions *list, bool is_shadow, Phrase *phrases, size_t count);

/* Whether every test of the list holds. An empty list does. */
bool questions_hold(const Questions *list, const Origins *origins, Work *work);
bool question_holds(const Questions *questions, const Question *question, const Origins *origins, Work *work);
/* Whether the phrase was seen from one of these sources. */
Truth phrase_is_from(size_t phrase, SourcePatterns patterns, const Origins *origins, Work *work);

/*
 * For approvers: where the values that go against the call came from. It quotes none, as any may be secret.
 */
void questions_explain(Buffer *out, const Questions *list, const Origins *origins);
