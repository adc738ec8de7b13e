/*
 * Brokers take turns by locking the one row of `head`. At READ COMMITTED each statement after that sees all
 * that the turns before it wrote.
 */
#include "broker/store/postgres/cells.h"
#include "broker/store/postgres/connection.h"
#include "broker/store/sql.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_QUEUED_BYTES = 1 << 20,
    PLAN_LIFE_MS = 10000,
};

static void finish_queue(Postgres *postgres) {
    pq.clear(postgres_finish_queue(postgres));
}

static void write_later(Store *store, Statement statement, Cells params) {
    Postgres *postgres = (Postgres *)store;
    postgres_queue(postgres, statement, params);
    if (!postgres->in_transaction || postgres->queued_bytes > MOST_QUEUED_BYTES)
        finish_queue(postgres);
}

static void query(Store *store, Statement statement, Cells params) {
    Postgres *postgres = (Postgres *)store;
    postgres_queue(postgres, statement, params);
    postgres->answers[statement.slot] = (Answer){postgres_finish_queue(postgres)};
}

static bool next_row(Store *store, Statement statement, Value *cells, size_t count) {
    Answer *answer = &((Postgres *)store)->answers[statement.slot];
    if (answer->next_row >= pq.ntuples(answer->result))
        return false;
    for (size_t i = 0; i < count; i++)
        cells[i] = postgres_cell(answer->result, answer->next_row, (int)i);
    answer->next_row++;
    return true;
}

static void end_rows(Store *store, Statement statement) {
    Answer *answer = &((Postgres *)store)->answers[statement.slot];
    pq.clear(answer->result);
    *answer = (Answer){0};
}

static void start_transaction(Postgres *postgres, const char *sql) {
    postgres->sqlstate[0] = '\0';
    postgres->in_transaction = postgres_connect(postgres);
    sql_write(&postgres->store, sql, NO_CELLS);
}

/* While a table is nearly empty all its indexes look alike, and the plan chosen then would outlive that. */
static void replan_if_due(Postgres *postgres) {
    Millis now = clock_millis(CLOCK_MONOTONIC);
    if (now < postgres->replan_at)
        return;
    postgres->replan_at = now + PLAN_LIFE_MS;
    sql_write(&postgres->store, "DISCARD PLANS", NO_CELLS);
}

/* The clock is read in the outer query, and so once the lock is held. */
static Millis take_turn(Postgres *postgres) {
    start_transaction(postgres, "BEGIN ISOLATION LEVEL READ COMMITTED");
    replan_if_due(postgres);
    CLEANUP(rows_deinit)
    Rows head = sql_query(&postgres->store,
                          "SELECT format, clock_millis() FROM (SELECT format FROM head FOR UPDATE) AS locked",
                          NO_CELLS);
    if (!rows_next(&head, 2) || cell_number(&head.cells[0]) != postgres->format) {
        store_fail(&postgres->store, "the store's format has changed since this broker started; upgrade it");
        return 0;
    }
    return cell_number(&head.cells[1]);
}

/*
 * PostgreSQL's own timeouts miss a client that froze in the middle of sending or receiving, so those who wait
 * end its session. Its batch is rolled back, and it has told no one of it.
 */
static void evict_stuck_holder(Store *store) {
    sql_write(store,
              "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
              " WHERE relation = 'head'::regclass AND mode = 'RowShareLock' AND datname = current_database()"
              " AND wait_event_type = 'Client' AND state_change < clock_timestamp() - ?1 * interval '1 ms'",
              CELLS(number_cell(LOCK_PATIENCE_MS / 2)));
}

static Millis begin(Store *store) {
    Postgres *postgres = (Postgres *)store;
    Millis now = take_turn(postgres);
    if (!store_fault(store) || strcmp(postgres->sqlstate, SQLSTATE_LOCK_TIMEOUT) != 0)
        return now;
    store_rollback(store);
    evict_stuck_holder(store);
    return store_fault(store) ? 0 : take_turn(postgres);
}

static void begin_reading(Store *store) {
    start_transaction((Postgres *)store, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
}

/* Every commit is flushed. The durable ones are those that a waiter on another host should hear of at once.
 */
static void commit(Store *store, bool durable) {
    Postgres *postgres = (Postgres *)store;
    if (durable)
        sql_write(store, "NOTIFY callwarden", NO_CELLS);
    sql_write(store, "COMMIT", NO_CELLS);
    finish_queue(postgres);
    postgres->in_transaction = false;
}

static void rollback(Store *store) {
    Postgres *postgres = (Postgres *)store;
    if (store_fault(store)) {
        postgres_disconnect(postgres);
    } else if (postgres->in_transaction) {
        sql_write(store, "ROLLBACK", NO_CELLS);
        finish_queue(postgres);
    }
    postgres->in_transaction = false;
}

static int news_fd(Store *store) {
    return ((Postgres *)store)->news_fd;
}

/* The server may have hung up instead. Within a transaction, its next statement reports that. */
static void take_news(Store *store) {
    Postgres *postgres = (Postgres *)store;
    if (!postgres->connection || postgres->in_transaction)
        return;
    if (pq.consumeInput(postgres->connection))
        postgres_drop_notifications(postgres);
    else
        postgres_disconnect(postgres);
}

static StoreSize measure(Store *store) {
    return (StoreSize){sql_number(store,
                                  "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
                                  " WHERE relnamespace = 'callwarden'::regnamespace AND relkind = 'r'",
                                  NO_CELLS)};
}

static void close_store(Store *store) {
    Postgres *postgres = (Postgres *)store;
    postgres_disconnect(postgres);
    close(postgres->news_fd);
    buffer_deinit(&postgres->held.bytes);
    free(postgres->url);
    free(postgres);
}

const Driver POSTGRES_DRIVER = {
    .kind = "postgresql",
    .shared = true,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .begin_reading = begin_reading,
    .write = write_later,
    .query = query,
    .next_row = next_row,
    .end_rows = end_rows,
    .inspect = postgres_inspect,
    .news_fd = news_fd,
    .take_news = take_news,
    .measure = measure,
    .close = close_store,
};
