/*
 * Carries approvals to one destination, in order and at least once. Each sender has a thread, a connection
 * to the broker and a place of its own, so a destination that is down holds up no other.
 *
 * Nothing is queued here: the broker's list of approvals is the queue. A sender reads on from its place, and
 * moves the place only after a message was accepted. It looks a few times a second, and does not watch:
 * a watch makes the broker read back every event, which each allowed call would pay for.
 */
#pragma once

#include "client/c/values.h"
#include "client/notify/place.h"
#include "client/notify/post.h"

/* What all senders share. */
typedef struct SenderSettings {
    const callwarden_options *broker;
    TextList tiers; /* patterns; none for every tier */
    Text public_url;
    bool is_brief;
    int stop_bell;             /* it rings when they must stop */
    _Atomic Millis give_up_at; /* 0 until then; and then, how long a post may go on */
} SenderSettings;

typedef struct Sender {
    const SenderSettings *settings;
    const char *name; /* of its kind, for the log */
    const char *url;
    Compose *compose;
    TextList credentials;
    Place place;

    /* While it runs: */
    callwarden_client *client;
    CURL *poster;
    bool misses_broker;
    int failures, refusals; /* in a row */
} Sender;

/* A thread's function. It returns when the stop bell rings. */
void *sender_run(void *sender);
