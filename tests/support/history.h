/* A store with something in every table, for tests of what reads or copies one whole. */
#pragma once

#include "tests/support/checks.h"

extern const char HISTORY_POLICY[];

/* The broker must run HISTORY_POLICY. Returns the id of an approval that is approved and unspent. */
const char *history_make(Daemon *daemon);
/* Requires that a broker on a copy of that store goes on where the first left off. */
void history_assert_continues(Daemon *daemon, const char *approval_id);

/* All that the views hold, as `callwarden sql` prints it. */
const char *history_views(const Daemon *daemon);
