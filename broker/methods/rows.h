/* Stored rows in replies. Each shows what its SQL view shows. */
#pragma once

#include "broker/ledger/ledger.h"
#include "proto/wire/pack.h"

/* Adds the record's public fields to a map. */
void row_pack(const Shape *shape, const void *record, Group *map);
/* Packs the event as a map of its own. */
void event_pack(const Event *event, Buffer *out);
