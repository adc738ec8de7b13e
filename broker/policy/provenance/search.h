/* Looks for a call's phrases in what its request and session have observed, all in one pass. */
#pragma once

#include "broker/policy/provenance/digests.h"

enum {
    /* In one call. */
    MAX_PHRASES = 2048,
    MAX_PHRASE_BYTES = 512 << 10,
    /* Of one phrase. */
    MAX_SIGHTINGS = 256,
};

typedef enum ObservationKind {
    OBSERVED_VALUE,
    OBSERVED_ARGUMENTS, /* of an allowed call, whose result must not vouch for them */
    /* The result of a call whose arguments were not kept, as when the policy named its tool only later. */
    OBSERVED_UNCHECKED,
} ObservationKind;

typedef struct Observation {
    int64_t key; /* the id of its event */
    Text request_id, session_id;
    Text source; /* empty if there was no room to keep anything, from any source */
    Text alias;  /* of the source, with arguments */
    ObservationKind kind;
    int64_t call; /* the key of the arguments that this is the result of, or negative */
    bool is_partial;
    Text digests;
} Observation;

/* A place where a phrase was seen. */
typedef struct Sighting {
    const struct Sighting *next;
    Text source, alias;
    const Digest *fields; /* the names that lead to it in the value */
    size_t depth;
    bool may_be_echo; /* of the call's own arguments */
} Sighting;

typedef struct Origin {
    const Sighting *first;
    bool is_partial; /* the search for it was given up */
} Origin;

typedef struct Origins {
    DigestKey key;
    const Origin *items;    /* one for each phrase */
    const Sighting *unread; /* the sources of which something was not kept */
} Origins;

typedef struct Phrase {
    Text text; /* may be absent */
    bool is_shadow;
} Phrase;

typedef struct Search Search;

Search *search_new(const Phrase *phrases, size_t count, const DigestKey *key, Arena *arena);
/* Observations come oldest first, and are only borrowed. */
void search_read(Search *search, const Observation *observation);
const Origins *search_origins(const Search *search);
