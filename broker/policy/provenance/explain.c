/* Where a value came from, in words. */
#include "broker/policy/match/pattern.h"
#include "broker/policy/provenance/questions.h"
#include "broker/policy/provenance/tokens.h"

enum {
    MAX_EXPLAINED_BYTES = 1024,
    MAX_SOURCES_NAMED = 4,
};

static const char *noun_for(Text text) {
    Token token;
    Tokenizer tokenizer = {text};
    if (!tokenizer_next(&tokenizer, &token) || token.kind != TOKEN_LINK || tokenizer_next(&tokenizer, &token))
        return "value";
    bool has_path = memchr(token.text.data, '/', token.text.size);
    return !has_path && memchr(token.text.data, '@', token.text.size) ? "address" : "link";
}

static bool trusts_fields_of(SourcePatterns trusted, Text source) {
    for (size_t i = 0; i < trusted.count; i++)
        if (trusted.items[i].fields.count && pattern_permits(trusted.items[i].source, source))
            return true;
    return false;
}

static void name_source(Buffer *out, const Sighting *sighting, SourcePatterns trusted) {
    Text source = sighting->source, prefix = TEXT("tool:");
    if (text_starts_with(source, prefix))
        buffer_format(out, "the result of %.*s", (int)(source.size - prefix.size), source.data + prefix.size);
    else if (text_is(source, "user"))
        buffer_add_text(out, TEXT("the user's words"));
    else if (text_is(source, "system"))
        buffer_add_text(out, TEXT("the system prompt"));
    else
        buffer_add_text(out, source);
    if (sighting->may_be_echo)
        buffer_add_text(out, TEXT(" (which may only repeat its arguments)"));
    else if (trusts_fields_of(trusted, source))
        buffer_add_text(out, TEXT(" (outside its trusted fields)"));
}

static void tell_origin(Buffer *out, Text text, size_t phrase, SourcePatterns trusted,
                        const Origins *origins) {
    if (phrase == NO_PHRASE) {
        buffer_add_text(out, TEXT("this could not be traced: it is too big, or neither text nor a number"));
        return;
    }
    const Origin *origin = &origins->items[phrase];
    bool is_partial = origin->is_partial || origins->unread;
    buffer_format(out, "this %s ", noun_for(text));
    if (!origin->first)
        buffer_add_text(out, TEXT("was not seen from any observed source"));
    Text named[MAX_SOURCES_NAMED];
    size_t count = 0;
    for (const Sighting *sighting = origin->first; sighting; sighting = sighting->next) {
        if (text_list_has((TextList){named, count}, sighting->source))
            continue;
        if (count == MAX_SOURCES_NAMED) {
            buffer_add_text(out, TEXT(" and others"));
            break;
        }
        buffer_add_text(out, text_of(count ? " and " : is_partial ? "appeared in " : "appeared only in "));
        name_source(out, sighting, trusted);
        named[count++] = sighting->source;
    }
    if (is_partial)
        buffer_add_text(out, TEXT(", but too much was observed to search it all"));
}

static void begin_sentence(Buffer *out, const Questions *questions, size_t place) {
    buffer_format(out, "%s%.*s", out->size ? "; " : "", TEXT_ARGS(questions->test->argument));
    if (questions->count > 1)
        buffer_format(out, " (%zu of %zu)", place + 1, questions->count);
}

static void explain_links(Buffer *out, const Questions *questions, const Question *question, size_t place,
                          const Origins *origins, Work *work) {
    bool restricts = questions->side == SIDE_RESTRICTS;
    SourcePatterns patterns = questions->test->links_not_from, none = {0};
    for (size_t i = 0; i < question->links.count && out->size < MAX_EXPLAINED_BYTES; i++) {
        if (phrase_is_from(question->first_link + i, patterns, origins, work) == truth_of(restricts))
            continue;
        begin_sentence(out, questions, place);
        buffer_format(out, ", link %zu of %zu: ", i + 1, question->links.count);
        tell_origin(out, question->links.items[i], question->first_link + i, restricts ? patterns : none,
                    origins);
    }
}

void questions_explain(Buffer *out, const Questions *list, const Origins *origins) {
    Work work = {WORK_ON_LABELS};
    for (; list; list = list->next) {
        const ProvenanceTest *test = list->test;
        bool restricts = list->side == SIDE_RESTRICTS;
        size_t place = 0;
        for (const Question *question = list->first; question && out->size < MAX_EXPLAINED_BYTES;
             question = question->next, place++) {
            if (question_holds(list, question, origins, &work) != restricts)
                continue;
            if (test->from.count || test->not_from.count || question->first_link == NO_PHRASE) {
                begin_sentence(out, list, place);
                buffer_add_text(out, TEXT(": "));
                tell_origin(out, question->text, question->phrase, restricts ? test->not_from : test->from,
                            origins);
            }
            explain_links(out, list, question, place, origins, &work);
        }
    }
}
