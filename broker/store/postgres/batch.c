#include "broker/store/postgres/batch.h"

#include "broker/store/postgres/cells.h"
#include "broker/store/sql.h"

enum {
    PLAN_LIFE_MS = 10000,
    /* By then a batch has the turn at all that it can lose. Only ever new conflicts would get it further. */
    MAX_TRIES = 12,
    PROVISIONAL_IDS_PER_SESSION_BITS = 32,
};

#define SQLSTATE_DEADLOCK "40P01"
#define SQLSTATE_DUPLICATE_KEY "23505"
#define SQLSTATE_LOCK_TIMEOUT "55P03"
#define SQLSTATE_STALE "40001"

#define AS_KEYS(parameter) "string_to_array(" parameter ", ',')::int[]"

/* While a table is nearly empty all its indexes look alike, and the plan chosen then would outlive that. */
static void replan_if_due(Postgres *postgres) {
    Millis now = clock_millis(CLOCK_MONOTONIC);
    if (now < postgres->replan_at)
        return;
    postgres->replan_at = now + PLAN_LIFE_MS;
    sql_write(&postgres->store, "DISCARD PLANS", NO_CELLS);
}

/*
 * PostgreSQL's own timeouts miss a client that froze in the middle of sending or receiving. So a broker that
 * has waited too long for a lock ends the sessions that hold one of ours, and wait for their client. Their
 * batches are rolled back, and they have told no one of them.
 */
static void evict_frozen_holders(Store *store) {
    sql_write(store,
              "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
              " WHERE datname = current_database() AND usename = current_user AND wait_event_type = 'Client'"
              " AND state_change < clock_timestamp() - ?1 * interval '1 ms'"
              " AND pid IN (SELECT pid FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation"
              "  WHERE classid = turn_class() OR relnamespace = 'callwarden'::regnamespace"
              "  AND mode IN ('RowShareLock', 'RowExclusiveLock', 'ExclusiveLock'))",
              CELLS(number_cell(LOCK_PATIENCE_MS / 2)));
}

/* After its first loss a batch only lets a broker that has the turn finish. After the next it takes one. */
static bool has_turn(const Retry *retry) {
    return retry->losses > 1;
}

static Value keys_cell(const Retry *retry, bool wanted) {
    return text_cell(wanted && retry->keys.size ? buffer_text(&retry->keys) : TEXT(""));
}

static void start(Postgres *postgres) {
    Store *store = &postgres->store;
    const Retry *retry = &postgres->retry;
    postgres_start_transaction(postgres, "BEGIN ISOLATION LEVEL READ COMMITTED");
    replan_if_due(postgres);
    if (retry->has_timed_out)
        evict_frozen_holders(store);
    if (retry->keys.size)
        sql_write(store, "SELECT await_turn(" AS_KEYS("?1") ", ?2 = 1)",
                  CELLS(keys_cell(retry, true), number_cell(has_turn(retry))));
    postgres->has_written = false;
    postgres->is_batch = true;
}

Millis postgres_begin_batch(Postgres *postgres) {
    Store *store = &postgres->store;
    if (!postgres->is_batch)
        start(postgres);
    CLEANUP(rows_deinit)
    Rows head = sql_query(store,
                          "SELECT format, clock_millis(), (SELECT coalesce(max(id), 0) FROM events),"
                          " pg_backend_pid() FROM head",
                          NO_CELLS);
    if (store->is_prefetching)
        return 0;
    if (!rows_next(&head, 4) || cell_number(&head.cells[0]) != postgres->format) {
        store_fail(store, "the store's format has changed since this broker started; upgrade it");
        return 0;
    }
    postgres->base = cell_number(&head.cells[2]);
    /* Rows that two batches have not yet committed must not have the same key. */
    store->provisional_after =
        FIRST_PROVISIONAL_ID + (cell_number(&head.cells[3]) << PROVISIONAL_IDS_PER_SESSION_BITS);
    return cell_number(&head.cells[1]);
}

static void queue_apply(Postgres *postgres, PGresult **result) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    staged_to_json(&postgres->staged, &json);
    const Retry *retry = &postgres->retry;
    postgres_ask(
        postgres,
        store_statement(&postgres->store, "SELECT head_id, head_time, head_hash, shift FROM"
                                          " apply_batch(?1::jsonb, ?2, ?3, " AS_KEYS("?4") ", ?5 = 1)"),
        CELLS(text_cell(buffer_text(&json)), number_cell(postgres->format), number_cell(postgres->base),
              keys_cell(retry, has_turn(retry)), number_cell(postgres->has_written)),
        result);
}

static Applied read_applied(PGresult *result) {
    Value id = postgres_cell(result, 0, 0), time = postgres_cell(result, 0, 1);
    Value hash = postgres_cell(result, 0, 2), shift = postgres_cell(result, 0, 3);
    Applied applied = {.head = {cell_number(&id), cell_number(&time)}, .shift = value_integer(&shift)};
    if (cell_text(&hash).size == HASH_SIZE)
        memcpy(applied.head.hash.bytes, cell_text(&hash).data, HASH_SIZE);
    return applied;
}

static void forget_losses(Retry *retry) {
    buffer_deinit(&retry->keys);
    *retry = (Retry){0};
}

/* A batch that wrote nothing is flushed too: its answers may rest on what another broker has not flushed. */
void postgres_commit_batch(Postgres *postgres) {
    Store *store = &postgres->store;
    PGresult *applied = NULL, *committed = NULL;
    if (postgres->has_written || staged_has_other_than(&postgres->staged, "reads")) {
        queue_apply(postgres, &applied);
        postgres->flushed_through = NO_NUMBER;
    }
    postgres_ask(postgres, store_statement(store, "COMMIT"), NO_CELLS, &committed);
    postgres_flush_log(postgres);
    /* Whatever failed after the commit, the batch must not be run again. */
    if (pq.resultStatus(committed) == PGRES_COMMAND_OK) {
        postgres->sqlstate[0] = '\0';
        forget_losses(&postgres->retry);
    }
    if (applied && !store_fault(store))
        store->applied = read_applied(applied);
    pq.clear(applied);
    pq.clear(committed);
}

int64_t postgres_flush_log(Postgres *postgres) {
    return postgres->flushed_through = sql_number(&postgres->store, "SELECT flush_log(?1)",
                                                  CELLS(number_cell(postgres->flushed_through)));
}

static void add_keys(Retry *retry, const char *keys) {
    buffer_format(&retry->keys, "%s%s", retry->keys.size && *keys ? "," : "", keys);
}

/* Whether deciding the batch again can help. It notes what the next try should do otherwise. */
static bool note_loss(Retry *retry, const char *sqlstate, const char *detail) {
    if (!strcmp(sqlstate, SQLSTATE_STALE)) {
        add_keys(retry, detail);
    } else if (!strcmp(sqlstate, SQLSTATE_DUPLICATE_KEY) || !strcmp(sqlstate, SQLSTATE_DEADLOCK)) {
        add_keys(retry, "0");
    } else if (!strcmp(sqlstate, SQLSTATE_LOCK_TIMEOUT) && !retry->has_timed_out) {
        retry->has_timed_out = true;
    } else {
        return false;
    }
    return ++retry->losses < MAX_TRIES;
}

void postgres_judge_failure(Postgres *postgres) {
    Retry *retry = &postgres->retry;
    if (postgres->connection && note_loss(retry, postgres->sqlstate, buffer_string(&postgres->detail)))
        postgres->store.fault.code = FAULT_STALE;
    else
        forget_losses(retry);
}
