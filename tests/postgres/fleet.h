/* Three brokers on one database, as three hosts would run them. */
#pragma once

#include "tests/support/checks.h"
#include "tests/support/database.h"

enum {
    FLEET_SIZE = 3
};

typedef struct Fleet {
    const char *url;
    Daemon *hosts[FLEET_SIZE];
    Daemon *a, *b, *c; /* the same, by their names in the audit trail */
} Fleet;

/* A database in the suite's cluster. */
const char *suite_database(void);

/* The cluster is NULL for the suite's. */
Fleet fleet_start(const char *cluster, const char *policy);
/* Also verifies the audit trail. */
void fleet_stop(const Fleet *fleet);

/* A cluster for one test to stop and start. */
const char *cluster_new(void);
/* Runs pg_ctl, as in "restart --mode=immediate". */
void cluster_control(const char *cluster, const char *arguments);

/* Takes a lock on a table, and keeps it until PQfinish(). */
PGconn *table_lock(const char *url, const char *table, const char *mode);
/* Returns once that many sessions wait for that lock. */
void table_await_waiters(PGconn *holder, const char *table, int count);
#define table_await_waiter(holder, table) table_await_waiters(holder, table, 1)

/* The result of a check, or NULL for STORE_FAILED. */
const Value *answer_of(Daemon *daemon, const char *call);
/* The same for the next reply. */
const Value *next_answer(Daemon *daemon);
