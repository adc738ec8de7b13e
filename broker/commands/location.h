/* Which store a command means: --store, else $CALLWARDEN_STORE, else the SQLite file in its directory. */
#pragma once

#include "broker/store/store.h"
#include "proto/cli/command.h"

/* For Command.shared_options. */
extern const Option LOCATION_OPTIONS[];

Store *location_open(const Invocation *invocation, StoreAccess use, Fault *fault);
/* The SQLite file, even in a directory that has moved on to PostgreSQL. */
Store *location_open_file(const Invocation *invocation, StoreAccess use, Fault *fault);

/*
 * Marks the directory, so that a forgotten --store is refused. It would otherwise enforce, or report, counts
 * and approvals that are out of date.
 */
bool location_mark_as_moved(const Invocation *invocation, Fault *fault);

/* Prints it, and returns the status to exit with. */
int report_store_fault(const Fault *fault);
