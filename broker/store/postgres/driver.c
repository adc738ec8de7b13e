#include "broker/store/postgres/batch.h"
#include "broker/store/postgres/cells.h"
#include "broker/store/sql.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_QUEUED_BYTES = 1 << 20
};

static void finish_queue(Postgres *postgres) {
    pq.clear(postgres_finish_queue(postgres));
}

static void write_later(Store *store, Statement statement, Cells params) {
    Postgres *postgres = (Postgres *)store;
    postgres_queue(postgres, statement, params);
    postgres->has_written = true;
    if (!postgres->in_transaction || postgres->queued_bytes > MOST_QUEUED_BYTES)
        finish_queue(postgres);
}

static void query(Store *store, Statement statement, Cells params) {
    Postgres *postgres = (Postgres *)store;
    Answer *answer = &postgres->answers[statement.slot];
    Prefetch *prefetch = prefetched_find(&postgres->prefetched, statement, params);
    if (prefetch && !prefetch->is_used) {
        *answer = (Answer){prefetch->result, .is_borrowed = true};
        prefetch->is_used = !store->is_prefetching;
    } else if (!store->is_prefetching) {
        postgres_queue(postgres, statement, params);
        *answer = (Answer){postgres_finish_queue(postgres)};
    } else if (!prefetch) {
        postgres_ask(postgres, statement, params,
                     &prefetched_add(&postgres->prefetched, statement, params)->result);
        postgres->has_unfetched = true;
    }
}

static bool fetch(Store *store) {
    Postgres *postgres = (Postgres *)store;
    if (!postgres->has_unfetched)
        return false;
    postgres->has_unfetched = false;
    finish_queue(postgres);
    return true;
}

static bool next_row(Store *store, Statement statement, Value *cells, size_t count) {
    Answer *answer = &((Postgres *)store)->answers[statement.slot];
    if (answer->next_row >= pq.ntuples(answer->result))
        return false;
    /* Reading a cell decodes it in place, so a result that will be read again is read from a copy. */
    if (answer->is_borrowed && store->is_prefetching)
        *answer = (Answer){pq.copyResult(answer->result, PG_COPYRES_TUPLES)};
    for (size_t i = 0; i < count; i++)
        cells[i] = postgres_cell(answer->result, answer->next_row, (int)i);
    answer->next_row++;
    return true;
}

static void end_rows(Store *store, Statement statement) {
    Answer *answer = &((Postgres *)store)->answers[statement.slot];
    if (!answer->is_borrowed)
        pq.clear(answer->result);
    *answer = (Answer){0};
}

static void stage(Store *store, const char *columns, Cells row) {
    staged_add(&((Postgres *)store)->staged, columns, row);
}

static Millis begin(Store *store) {
    Postgres *postgres = (Postgres *)store;
    if (postgres->access == STORE_WRITE)
        return postgres_begin_batch(postgres);
    postgres_start_transaction(postgres, "BEGIN ISOLATION LEVEL READ COMMITTED");
    store_lock(store);
    return sql_number(store, "SELECT clock_millis()", NO_CELLS);
}

static void begin_reading(Store *store) {
    postgres_start_transaction((Postgres *)store, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
}

static void end_transaction(Postgres *postgres) {
    postgres->in_transaction = postgres->is_batch = postgres->has_unfetched = false;
    staged_clear(&postgres->staged);
    prefetched_clear(&postgres->prefetched);
}

/* Every commit is flushed. */
static void commit(Store *store, bool durable) {
    (void)durable;
    Postgres *postgres = (Postgres *)store;
    if (postgres->is_batch) {
        postgres_commit_batch(postgres);
    } else {
        sql_write(store, "COMMIT", NO_CELLS);
        finish_queue(postgres);
    }
    if (!store_fault(store))
        end_transaction(postgres);
}

/* A stale batch has let go of its locks already, so its ROLLBACK can travel with the next try. */
static void rollback(Store *store) {
    Postgres *postgres = (Postgres *)store;
    if (store_fault(store) && postgres->is_batch)
        postgres_judge_failure(postgres);
    if (store_fault(store) && store->fault.code != FAULT_STALE)
        postgres_disconnect(postgres);
    if (postgres->connection && postgres->in_transaction) {
        postgres_queue(postgres, store_statement(store, "ROLLBACK"), NO_CELLS);
        if (!store_fault(store))
            finish_queue(postgres);
    }
    end_transaction(postgres);
}

static int64_t flush(Store *store) {
    return postgres_flush_log((Postgres *)store);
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
    end_transaction(postgres);
    close(postgres->news_fd);
    buffer_deinit(&postgres->held.bytes);
    buffer_deinit(&postgres->expected);
    buffer_deinit(&postgres->detail);
    buffer_deinit(&postgres->changed_requests);
    buffer_deinit(&postgres->retry.keys);
    free(postgres->url);
    free(postgres);
}

static const Sharing SHARING = {
    .fetch = fetch,
    .stage = stage,
    .flush = flush,
};

const Driver POSTGRES_DRIVER = {
    .kind = "postgresql",
    .sharing = &SHARING,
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
