/* The only changes that are ever made to a logged event, and to the copies of its data. */
#pragma once

#include "broker/store/approvals.h"
#include "broker/store/events.h"

/* Saves its args, details, resource, reason, erasure, salt, payload digest, fingerprint and answer. */
void store_rewrite_event(Store *store, const Event *event);
/* Whether any digests of its arguments or its result are kept. */
bool store_has_observation(Store *store, int64_t event_id);
/*
 * The digests of its arguments and its result. What is left counts as partly known, so doubt goes against
 * later calls.
 */
void store_erase_observation(Store *store, int64_t event_id);
/* The hash of the event before this one. */
Hash store_previous_hash(Store *store, int64_t id);

/* Saves its resource, reason, note, binding and `masked`, and these arguments, which may be absent. */
void store_rewrite_approval(Store *store, const Approval *approval, Text args);
/* In the grant, the votes and the pauses that this event wrote its reason to. */
void store_replace_note(Store *store, const Event *event, Text note);
