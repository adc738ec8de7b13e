/*
 * How far one destination has got through the approvals, which the broker lists in the order of their
 * opening. The place is an approval's id and not an event's number. Ids are random, so after a restore, or in
 * another store, a place cannot silently come to mean something else: the broker says that it is not there.
 */
#pragma once

#include "proto/base/fault.h"
#include "proto/base/timestamp.h"

enum {
    PLACE_ID_SIZE = 64
};

typedef struct Place {
    char after[PLACE_ID_SIZE]; /* the last approval that was sent or passed over; empty before the first */
    Millis opened_at;          /* of that approval */
    Millis since;              /* an approval that was opened before this is sent only if it still waits */
    bool is_new;               /* nothing has been read from the broker yet */
    const char *path;
} Place;

/* Loads the place of that name or makes it, and locks it for as long as the process runs. */
bool place_open(Place *place, const char *folder, const char *name, Arena *arena, Fault *fault);
/* A failure is logged, and costs only repeated messages after a restart. */
void place_save(const Place *place);

void place_advance(Place *place, Text approval_id, Millis opened_at);
/* For when the broker no longer has the last approval. */
void place_rewind(Place *place);
