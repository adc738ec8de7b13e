/*
 * Phrases are kept in a table by their first token, so each stored digest costs one lookup however many
 * phrases there are. The rest of a phrase is compared only where its first token is, and that work is
 * bounded.
 *
 * A result that repeats its call's arguments ("no contact named X") proves nothing about them. So each phrase
 * remembers the calls whose arguments held all of its parts, and a sighting in the result of one is marked.
 */
#include "broker/policy/provenance/search.h"

#include "broker/policy/match/work.h"

#include <assert.h>

enum {
    TABLE_SIZE = 4096,
    WORK_ON_SEARCH = 4 << 20,
    LOOKUP_COST = 8,
};

/* A call whose arguments were read, or that held a phrase. */
typedef struct CallSeen {
    const struct CallSeen *next;
    int64_t key;
    Text source, alias;
} CallSeen;

typedef struct Wanted {
    struct Wanted *next; /* in its slot of the table */
    Text tokens, parts;
    Work *work;
    const CallSeen *held_by;
    size_t sighting_count;
    Origin *origin;
} Wanted;

struct Search {
    Arena *arena;
    Origins origins;
    Wanted *wanted;
    size_t count;
    Wanted *table[TABLE_SIZE];
    Work binding, shadow; /* apart, so that shadow clauses cannot change an answer */
    const CallSeen *calls;
    Work on_calls;
};

/* One observation being read. */
typedef struct Reading {
    const Observation *observation;
    Sighting here;
    bool knows_call; /* else it may be the result of any earlier call of its tool */
    Digest fields[MAX_OBSERVED_DEPTH];
} Reading;

static Wanted **slot_of(Search *search, Digest digest) {
    return &search->table[(digest >> 32) % TABLE_SIZE];
}

Search *search_new(const Phrase *phrases, size_t count, const DigestKey *key, Arena *arena) {
    assert(count <= MAX_PHRASES);
    Search *search = arena_new(arena, sizeof *search);
    Origin *origins = arena_new(arena, count * sizeof *origins);
    search->arena = arena;
    search->origins = (Origins){*key, origins};
    search->wanted = arena_new(arena, count * sizeof *search->wanted);
    search->count = count;
    search->binding = search->shadow = search->on_calls = (Work){WORK_ON_SEARCH};
    CLEANUP(buffer_deinit) Buffer tokens = {0};
    CLEANUP(buffer_deinit) Buffer parts = {0};
    for (size_t i = 0; i < count; i++) {
        tokens.size = parts.size = 0;
        digests_of_phrase(&tokens, &parts, key, phrases[i].text);
        /* Punctuation alone, such as `*` or `..`, is in any text, so seeing it there means nothing. */
        if (!parts.size)
            continue;
        Wanted **slot = slot_of(search, digests_at(buffer_text(&tokens), 0));
        search->wanted[i] =
            (Wanted){*slot, text_copy(arena, buffer_text(&tokens)), text_copy(arena, buffer_text(&parts)),
                     phrases[i].is_shadow ? &search->shadow : &search->binding, .origin = &origins[i]};
        *slot = &search->wanted[i];
    }
    return search;
}

static bool spend(Wanted *wanted, size_t units) {
    wanted->origin->is_partial |= !work_spend(wanted->work, units);
    return !wanted->origin->is_partial;
}

static const CallSeen *add_call(const CallSeen *list, CallSeen call, Arena *arena) {
    call.next = list;
    return memcpy(arena_new(arena, sizeof call), &call, sizeof call);
}

static bool is_held_by(Wanted *wanted, const Observation *arguments) {
    for (size_t i = 0; i < digests_count(wanted->parts) && !arguments->is_partial; i++)
        if (!spend(wanted, LOOKUP_COST) || !digests_have(arguments->digests, digests_at(wanted->parts, i)))
            return false;
    return spend(wanted, LOOKUP_COST);
}

static void read_arguments(Search *search, const Observation *arguments) {
    Arena *arena = search->arena;
    CallSeen call = {NULL, arguments->key, text_copy(arena, arguments->source),
                     text_copy(arena, arguments->alias)};
    search->calls = add_call(search->calls, call, arena);
    for (Wanted *wanted = search->wanted; wanted < search->wanted + search->count; wanted++)
        if (wanted->origin && !wanted->origin->is_partial && is_held_by(wanted, arguments))
            wanted->held_by = add_call(wanted->held_by, call, arena);
}

/* The call that the observation names, or else the latest of its tool, or NULL. */
static const CallSeen *find_call(Search *search, const Observation *result) {
    const CallSeen *latest = NULL;
    for (const CallSeen *call = search->calls; call && work_spend(&search->on_calls, 1); call = call->next) {
        if (!text_equal(call->source, result->source))
            continue;
        if (call->key == result->call || result->call < 0)
            return call;
        latest = latest ? latest : call;
    }
    return latest;
}

static bool may_be_echo(Wanted *wanted, const Reading *reading) {
    const Observation *result = reading->observation;
    if (result->kind == OBSERVED_UNCHECKED)
        return true;
    for (const CallSeen *call = wanted->held_by; call; call = call->next)
        if (!spend(wanted, 1) ||
            (reading->knows_call ? call->key == result->call : text_equal(call->source, result->source)))
            return true;
    return false;
}

static bool is_same_place(const Sighting *a, const Sighting *b) {
    return a->depth == b->depth && a->may_be_echo == b->may_be_echo && text_equal(a->source, b->source) &&
           text_equal(a->alias, b->alias) && !memcmp(a->fields, b->fields, a->depth * sizeof *a->fields);
}

/* The length of the list, or SIZE_MAX if it has this place. */
static size_t length_without(const Sighting *list, const Sighting *place) {
    size_t length = 0;
    for (; list; list = list->next, length++)
        if (is_same_place(list, place))
            return SIZE_MAX;
    return length;
}

static const Sighting *add_sighting(const Sighting *list, Sighting sighting, Arena *arena) {
    size_t size = sighting.depth * sizeof *sighting.fields;
    sighting.next = list;
    sighting.source = text_copy(arena, sighting.source);
    sighting.fields = memcpy(arena_new(arena, size), sighting.fields, size);
    return memcpy(arena_new(arena, sizeof sighting), &sighting, sizeof sighting);
}

static void note_sighting(Search *search, Wanted *wanted, const Reading *reading) {
    Sighting sighting = reading->here;
    sighting.may_be_echo = may_be_echo(wanted, reading);
    if (!spend(wanted, 2 * wanted->sighting_count) ||
        length_without(wanted->origin->first, &sighting) == SIZE_MAX)
        return;
    wanted->origin->first = add_sighting(wanted->origin->first, sighting, search->arena);
    wanted->origin->is_partial = ++wanted->sighting_count == MAX_SIGHTINGS;
}

static bool is_at(Wanted *wanted, Text row, size_t at) {
    size_t length = digests_count(wanted->tokens), same = 1;
    if (!spend(wanted, 1) || (digests_at(wanted->tokens, 0) ^ digests_at(row, at)) > AFTER_SPACE ||
        length > digests_count(row) - at)
        return false;
    while (same < length && digests_at(wanted->tokens, same) == digests_at(row, at + same))
        same++;
    return spend(wanted, same) && same == length;
}

static void try_phrases(Search *search, const Reading *reading, Wanted **link, size_t at) {
    while (*link) {
        Wanted *wanted = *link;
        if (is_at(wanted, reading->observation->digests, at))
            note_sighting(search, wanted, reading);
        if (wanted->origin->is_partial)
            *link = wanted->next;
        else
            link = &wanted->next;
    }
}

static void note_unread(Search *search, Sighting source) {
    size_t length = length_without(search->origins.unread, &source);
    if (length == MAX_SIGHTINGS)
        source.source = TEXT("");
    if (length <= MAX_SIGHTINGS)
        search->origins.unread = add_sighting(search->origins.unread, source, search->arena);
}

static void read_value(Search *search, const Observation *observation) {
    const CallSeen *call = find_call(search, observation);
    Reading reading = {observation,
                       {.source = observation->source, .alias = call ? call->alias : NO_TEXT},
                       call && call->key == observation->call};
    reading.here.fields = reading.fields;
    if (observation->is_partial)
        note_unread(search, reading.here);
    Text row = observation->digests;
    for (size_t at = 0, count = digests_count(row); at < count; at++) {
        Digest digest = digests_at(row, at);
        if (digest >= FIRST_DIGEST)
            try_phrases(search, &reading, slot_of(search, digest), at);
        else if (digest == ENTER_FIELD && at + 1 < count && reading.here.depth < MAX_OBSERVED_DEPTH)
            reading.fields[reading.here.depth++] = digests_at(row, ++at);
        else if (digest == LEAVE_FIELD && reading.here.depth)
            reading.here.depth--;
    }
}

void search_read(Search *search, const Observation *observation) {
    if (observation->kind == OBSERVED_ARGUMENTS)
        read_arguments(search, observation);
    else
        read_value(search, observation);
}

const Origins *search_origins(const Search *search) {
    return &search->origins;
}
