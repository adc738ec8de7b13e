/* A broker's batch on PostgreSQL. schema/postgres tells how it works, beside apply_batch(). */
#pragma once

#include "broker/store/postgres/connection.h"

/* Returns the time by the database's clock. */
Millis postgres_begin_batch(Postgres *postgres);
/* Applies, commits and flushes, in one round trip. */
void postgres_commit_batch(Postgres *postgres);
/* The batch has failed. If it only lost a race, its fault becomes FAULT_STALE. */
void postgres_judge_failure(Postgres *postgres);

int64_t postgres_flush_log(Postgres *postgres);
