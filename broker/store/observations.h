/* The digests of what requests and sessions have observed. */
#pragma once

#include "broker/policy/provenance/search.h"
#include "broker/store/store.h"

DigestKey store_digest_key(Store *store);

/* What a request and its session already hold, as it bears on one more observation. */
typedef struct ObservedSoFar {
    int64_t rows;
    int64_t digests;
    int64_t digests_of_source;
    int64_t calls_of_source; /* in the request, whose arguments were kept */
    bool has_call;           /* the arguments of the call that the observation names */
    bool has_equal;          /* in this very request and session */
    bool has_equal_in_session;
    bool is_full; /* a row says that there was no room */
} ObservedSoFar;

ObservedSoFar store_observed_so_far(Store *store, const Observation *next, int64_t fingerprint);
void store_add_observation(Store *store, const Observation *observation, int64_t fingerprint,
                           int64_t active_through);

/* Those of the request or the session that came before an event, oldest first. */
Rows store_observations(Store *store, Text request_id, Text session_id, int64_t before);
/* It is borrowed until the next, and has no request or session. */
bool rows_next_observation(Rows *rows, Observation *observation);
