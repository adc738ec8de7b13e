/*
 * No observation is cached, so a call sees at once what any process or host has observed. The limits bound
 * what one search reads. What does not fit is marked as missing, and a test that it could have changed is
 * unclear.
 */
#include "broker/ledger/observations.h"

#include "broker/audit/details.h"
#include "broker/ledger/requests.h"
#include "broker/policy/provenance/questions.h"
#include "broker/store/observations.h"

/*
 * For a request and its session together. One source cannot take all the room, or pages would crowd out the
 * user.
 */
enum {
    MAX_ROWS = 5000,
    MAX_DIGESTS = 1000000,
    MAX_DIGESTS_OF_SOURCE = MAX_OBSERVED_DIGESTS,
};

static Text tool_of(Text source) {
    size_t prefix = strlen("tool:");
    return text_starts_with(source, TEXT("tool:")) ? (Text){source.data + prefix, source.size - prefix}
                                                   : NO_TEXT;
}

/* Notes that the batch reads what these have observed, and returns the key to read it with. */
static DigestKey enter_scope(Ledger *ledger, Text request_id, Text session_id) {
    store_depend_on_request(ledger->store, request_id);
    store_depend_on_session(ledger->store, session_id);
    bool is_new;
    DigestKey *key =
        cache_get(&ledger->cache, (CacheKey){CACHED_DIGEST_KEY, 0, TEXT("")}, sizeof *key, &is_new);
    if (is_new)
        *key = store_digest_key(ledger->store);
    return *key;
}

static int64_t fingerprint_of(const Observation *observation, const DigestKey *key) {
    Digest parts[] = {digest_of_field(key, observation->source), digest_of_field(key, observation->digests),
                      (Digest)observation->call, observation->is_partial, observation->kind};
    return (int64_t)(digest_of_field(key, (Text){(const char *)parts, sizeof parts}) >> 1);
}

/* Cuts it to the room that is left. False if not even a note of that is needed. */
static bool fit(Observation *observation, const ObservedSoFar *so_far) {
    if (so_far->rows >= MAX_ROWS) {
        *observation = (Observation){.request_id = observation->request_id,
                                     .session_id = observation->session_id,
                                     .source = TEXT(""),
                                     .call = NO_NUMBER,
                                     .is_partial = true};
        return !so_far->is_full;
    }
    int64_t of_all = MAX_DIGESTS - so_far->digests,
            of_source = MAX_DIGESTS_OF_SOURCE - so_far->digests_of_source;
    int64_t room = of_all < of_source ? of_all : of_source;
    if ((int64_t)digests_count(observation->digests) > room) {
        observation->digests.size = room > 0 ? (size_t)room * sizeof(Digest) : 0;
        observation->is_partial = true;
    }
    return true;
}

static int64_t log_observation(Ledger *ledger, const ValueReport *report, const Observation *kept) {
    Details details = {0};
    details_add_text(&details, "source", report->source);
    details_add_number(&details, "digests", (int64_t)digests_count(kept->digests));
    details_add_flag(&details, "partial", kept->is_partial);
    Event event = event_of_type(TEXT("value.observed"));
    event.request_id = report->request_id;
    event.session_id = report->session_id;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, report->caller);
    return event.id;
}

Observed ledger_observe(Ledger *ledger, const ValueReport *report) {
    DigestKey key = enter_scope(ledger, report->request_id, report->session_id);
    CLEANUP(buffer_deinit) Buffer digests = {0};
    bool is_whole = digests_of_value(&digests, &key, report->value) && !report->is_partial;
    Observation observation = {.request_id = report->request_id,
                               .session_id = report->session_id,
                               .source = report->source,
                               .call = report->event_id,
                               .is_partial = !is_whole,
                               .digests = buffer_text(&digests)};
    int64_t fingerprint = fingerprint_of(&observation, &key);
    ObservedSoFar so_far = store_observed_so_far(ledger->store, &observation, fingerprint);

    /* Each turn of a conversation repeats the prompt and the user's earlier words. */
    Text tool = tool_of(report->source);
    bool is_repeated = so_far.has_equal || (so_far.has_equal_in_session && !tool.data);
    if (tool.data && !so_far.has_call &&
        so_far.calls_of_source < ledger_count(ledger, report->request_id, tool))
        observation.kind = OBSERVED_UNCHECKED;
    if (is_repeated || !fit(&observation, &so_far))
        return (Observed){NO_NUMBER, observation.is_partial};
    observation.key = log_observation(ledger, report, &observation);
    store_add_observation(ledger->store, &observation, fingerprint, ledger->base.id + 1);
    return (Observed){observation.key, observation.is_partial};
}

void ledger_keep_arguments(Ledger *ledger, const Plan *plan, int64_t event_id) {
    const Call *call = plan->call;
    if (call->is_model || !plan->observe.count)
        return;
    DigestKey key = enter_scope(ledger, call->request_id, call->session_id);
    CLEANUP(buffer_deinit) Buffer digests = {0};
    bool is_whole = digests_of_arguments(&digests, &key, call->args);
    Observation arguments = {.request_id = call->request_id,
                             .session_id = call->session_id,
                             .source = plan->observe.items[0],
                             .alias = source_of_tool(call->alias, &ledger->arena),
                             .kind = OBSERVED_ARGUMENTS,
                             .call = NO_NUMBER,
                             .is_partial = !is_whole,
                             .digests = buffer_text(&digests)};
    ObservedSoFar so_far = store_observed_so_far(ledger->store, &arguments, 0);
    if (!fit(&arguments, &so_far))
        return;
    arguments.key = event_id;
    store_add_observation(ledger->store, &arguments, 0, ledger->base.id + 1);
}

const Origins *ledger_search(Ledger *ledger, const Call *call, Past past, const Phrase *phrases,
                             size_t count) {
    Store *store = past.store ? past.store : ledger->store;
    DigestKey key =
        past.store ? store_digest_key(store) : enter_scope(ledger, call->request_id, call->session_id);
    Search *search = search_new(phrases, count, &key, &ledger->arena);
    CLEANUP(rows_deinit)
    Rows rows =
        store_observations(store, call->request_id, call->session_id, past.store ? past.event_id : INT64_MAX);
    for (Observation observation; rows_next_observation(&rows, &observation);)
        search_read(search, &observation);
    return search_origins(search);
}

const Origins *ledger_origins(Ledger *ledger, const Plan *plan, Past past) {
    CLEANUP(memory_release) Phrase *phrases = NULL;
    size_t count = 0;
    for (size_t i = 0; i < plan->candidates.count; i++) {
        const Candidate *candidate = &plan->candidates.items[i];
        if (!candidate->when_asks && !candidate->unless_asks)
            continue;
        phrases = phrases ? phrases : memory_new(MAX_PHRASES * sizeof *phrases);
        count = questions_list_phrases(candidate->when_asks, candidate->clause->shadow, phrases, count);
        count = questions_list_phrases(candidate->unless_asks, candidate->clause->shadow, phrases, count);
    }
    return count ? ledger_search(ledger, plan->call, past, phrases, count) : NULL;
}
