#include "broker/store/postgres/batch.h"

#include "broker/store/postgres/cells.h"
#include "broker/store/sql.h"

#include <endian.h>

enum {
    PLAN_LIFE_MS = 10000,
    /*
     * Each lost race gives the batch its turn at the thing that it lost, so only a run of new conflicts could
     * need more tries than this.
     */
    MAX_TRIES = 12,
    PROVISIONAL_IDS_PER_SESSION_BITS = 32,
};

#define SQLSTATE_DEADLOCK "40P01"
#define SQLSTATE_DUPLICATE_KEY "23505"
#define SQLSTATE_LOCK_TIMEOUT "55P03"
#define SQLSTATE_STALE "40001"

#define AS_KEYS(parameter) "string_to_array(" parameter ", ',')::int[]"

/*
 * Makes PostgreSQL plan the statements again. A plan chosen while a table was nearly empty may use the wrong
 * index once it has grown.
 */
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

/*
 * A turn is a lock that makes other brokers wait before they touch what this batch needs. After one lost
 * race, a batch only waits for others' turns. After two, it takes its own.
 */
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

/*
 * The last column has the keys of the requests that other brokers have changed, or NULL if anything may have
 * changed. Past 2,048 events it is quicker to start afresh. Another hash means that the database has lost
 * events.
 */
static const char READ_CHANGES[] =
    "SELECT format, clock_millis(), pg_backend_pid(), last.id, last.time, last.hash,"
    " CASE WHEN last_global <= ?1 AND last.id - ?1 <= 2048 AND (SELECT hash FROM events WHERE id = ?3) = ?4"
    " THEN (SELECT coalesce(string_agg(int8send(request), ''), '') FROM events"
    "  WHERE id > ?1 AND id NOT BETWEEN ?2 AND ?3) END"
    " FROM head LEFT JOIN (SELECT id, time, hash FROM events ORDER BY id DESC LIMIT 1) AS last ON true";

static Link link_of(Value id, Value time, Value hash) {
    Link link = {value_integer(&id), value_integer(&time)};
    if (cell_text(&hash).size == HASH_SIZE)
        memcpy(link.hash.bytes, cell_text(&hash).data, HASH_SIZE);
    return link;
}

static void note_changes(Postgres *postgres, const Value *keys) {
    Buffer *changed = &postgres->changed_requests;
    Text bytes = cell_text(keys);
    changed->size = 0;
    for (uint64_t key; changed->size < bytes.size; buffer_add(changed, &key, sizeof key)) {
        memcpy(&key, bytes.data + changed->size, sizeof key);
        key = be64toh(key);
    }
    postgres->store.changes = (Changes){.everything = keys->type == MSGPACK_OBJECT_NIL,
                                        .requests = (const int64_t *)changed->data,
                                        .count = changed->size / sizeof(int64_t)};
}

Millis postgres_begin_batch(Postgres *postgres) {
    Store *store = &postgres->store;
    if (!postgres->is_batch)
        start(postgres);
    Text hash = {(const char *)store->head.hash.bytes, HASH_SIZE};
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store, READ_CHANGES,
                          CELLS(number_cell(postgres->base), number_cell(postgres->own_from),
                                number_cell(store->head.id), bytes_cell(hash)));
    if (store->is_prefetching)
        return 0;
    if (!rows_next(&rows, 7) || cell_number(&rows.cells[0]) != postgres->format) {
        store_fail(store, "the store's format has changed since this broker started; upgrade it");
        return 0;
    }
    /* Rows that two batches have not yet committed must not have the same key. */
    store->provisional_after =
        FIRST_PROVISIONAL_ID + (value_integer(&rows.cells[2]) << PROVISIONAL_IDS_PER_SESSION_BITS);
    store->head = link_of(rows.cells[3], rows.cells[4], rows.cells[5]);
    postgres->base = store->head.id;
    postgres->own_from = store->head.id + 1;
    note_changes(postgres, &rows.cells[6]);
    return cell_number(&rows.cells[1]);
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

static void note_applied(Postgres *postgres, PGresult *result) {
    Store *store = &postgres->store;
    Value shift = postgres_cell(result, 0, 3);
    store->shift = value_integer(&shift);
    /* A batch with no events has nothing to shift. */
    if (!store->shift)
        return;
    store->head =
        link_of(postgres_cell(result, 0, 0), postgres_cell(result, 0, 1), postgres_cell(result, 0, 2));
    postgres->own_from = store_final_id(store, store->provisional_after + 1);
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
        note_applied(postgres, applied);
    pq.clear(applied);
    pq.clear(committed);
}

int64_t postgres_flush_log(Postgres *postgres) {
    return postgres->flushed_through =
               sql_number(&postgres->store,
                          "SELECT last, CASE WHEN last IS DISTINCT FROM ?1 THEN setval('flushes', 1) END"
                          " FROM (SELECT coalesce(max(id), 0) AS last FROM events) AS log",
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
