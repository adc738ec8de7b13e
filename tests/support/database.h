/*
 * Databases in a real PostgreSQL. tests/suites/postgres.sh starts a cluster and names its folder in
 * $TEST_POSTGRES; while that is set, each Daemon keeps its state in a database of its own there.
 */
#pragma once

#include "tests/support/scratch.h"

#include <libpq-fe.h>
#include <sqlite3.h>

/* The suite's cluster, or NULL when the tests run on SQLite. */
const char *cluster_shared(void);

/* The URL of a new database, which is dropped when the test ends. It survives scratch_clear(). */
const char *database_new(const char *cluster);

/* With the store's schema on its path. End it with PQfinish(). */
PGconn *database_connect(const char *url);
/* The first cell of the last result, or "". */
const char *database_say(PGconn *connection, const char *sql);
/* The same on a connection of its own. */
const char *database_run(const char *url, const char *sql);

/* Makes a table in SQLite with what the view holds now. */
void database_mirror(PGconn *connection, const char *view, sqlite3 *mirror);
