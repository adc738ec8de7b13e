#include "broker/store/postgres/connection.h"

#include "broker/store/sql.h"
#include "proto/base/system.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

/*
 * A commit that is not flushed is lost if PostgreSQL crashes, even while its host stays up. Every statement
 * of the store has an index, and a plan made while the tables were small must still use it.
 */
static const char SETTINGS[] = "SET search_path = callwarden;"
                               "SET bytea_output = hex;"
                               "SET jit = off;"
                               "SET plan_cache_mode = force_generic_plan;"
                               "SET enable_seqscan = off;"
                               "SET enable_bitmapscan = off;"
                               "SET enable_hashjoin = off;"
                               "SET enable_mergejoin = off;"
                               "SELECT set_config('synchronous_commit', 'on', false)"
                               " WHERE current_setting('synchronous_commit') = 'off';";

static const char WRITER_SETTINGS[] = "SET lock_timeout = %d;"
                                      "SET idle_in_transaction_session_timeout = '10s';"
                                      "LISTEN callwarden;";

void postgres_disconnect(Postgres *postgres) {
    if (postgres->connection)
        pq.finish(postgres->connection);
    postgres->connection = NULL;
    postgres->queued_bytes = postgres->expected.size = 0;
    postgres->flushed_through = NO_NUMBER;
    postgres_drop_held(postgres);
    memset(postgres->prepared, 0, sizeof postgres->prepared);
}

void postgres_drop_notifications(Postgres *postgres) {
    for (PGnotify *notification; (notification = pq.notifies(postgres->connection));)
        pq.freemem(notification);
}

/* Further lines of libpq's messages are advice that does not fit here. */
static void report(Postgres *postgres, const char *message) {
    store_fail(&postgres->store, "PostgreSQL: %.*s", (int)strcspn(message, "\n"), message);
}

static void fail(Postgres *postgres, const char *message) {
    report(postgres, message);
    postgres_disconnect(postgres);
}

bool postgres_sent(Postgres *postgres, int sent) {
    if (!sent)
        fail(postgres, pq.errorMessage(postgres->connection));
    return sent;
}

static bool await_input(Postgres *postgres) {
    int unsent = pq.flush(postgres->connection);
    if (!postgres_sent(postgres, unsent >= 0))
        return false;
    /* Sending may have read the answer. */
    if (!pq.isBusy(postgres->connection))
        return true;
    struct pollfd socket = {pq.socket(postgres->connection), unsent ? POLLIN | POLLOUT : POLLIN};
    if (poll(&socket, 1, (int)postgres->patience) != 0)
        return postgres_sent(postgres, pq.consumeInput(postgres->connection));
    fail(postgres, "the server did not answer in time");
    return false;
}

/* After an error in a batch the connection stays: the batch may be tried again on it. */
static void note_error(Postgres *postgres, const PGresult *error, const char *sqlstate) {
    snprintf(postgres->sqlstate, sizeof postgres->sqlstate, "%s", sqlstate);
    postgres->detail.size = 0;
    buffer_add_text(&postgres->detail, text_of(pq.resultErrorField(error, PG_DIAG_MESSAGE_DETAIL)));
    report(postgres, pq.resultErrorField(error, PG_DIAG_MESSAGE_PRIMARY));
    if (!postgres->is_batch)
        postgres_disconnect(postgres);
}

/* NULL after each statement's result, and when the connection is lost. */
static PGresult *next_result(Postgres *postgres) {
    while (pq.isBusy(postgres->connection))
        if (!await_input(postgres))
            return NULL;
    PGresult *result = pq.getResult(postgres->connection);
    const char *sqlstate = pq.resultErrorField(result, PG_DIAG_SQLSTATE);
    if (sqlstate) {
        note_error(postgres, result, sqlstate);
    } else if (pq.status(postgres->connection) != CONNECTION_OK ||
               (result && pq.resultStatus(result) == PGRES_FATAL_ERROR)) {
        fail(postgres, pq.errorMessage(postgres->connection));
    }
    if (postgres->connection)
        return result;
    pq.clear(result);
    return NULL;
}

/* Returns the result, unless someone was waiting for it. */
static PGresult *hand_over(Postgres *postgres, size_t place, PGresult *result) {
    if (place >= postgres->expected.size / sizeof(Expected))
        return result;
    const Expected *expected = (const Expected *)postgres->expected.data + place;
    if (expected->is_prepared)
        *expected->is_prepared = pq.resultStatus(result) == PGRES_COMMAND_OK;
    if (!expected->result)
        return result;
    *expected->result = result;
    return NULL;
}

PGresult *postgres_finish_queue(Postgres *postgres) {
    PGresult *last = NULL;
    postgres_send_held(postgres);
    postgres->queued_bytes = 0;
    if (postgres->connection)
        postgres_sent(postgres, pq.pipelineSync(postgres->connection));
    for (size_t place = 0; postgres->connection;) {
        PGresult *result = next_result(postgres);
        if (result && pq.resultStatus(result) == PGRES_PIPELINE_SYNC) {
            pq.clear(result);
            postgres->expected.size = 0;
            postgres_drop_notifications(postgres);
            break;
        }
        if (result) {
            pq.clear(last);
            last = hand_over(postgres, place++, result);
        }
    }
    if (!store_fault(&postgres->store))
        return last;
    pq.clear(last);
    return NULL;
}

void postgres_run_script(Postgres *postgres, const char *script) {
    if (!postgres->connection || !postgres_sent(postgres, pq.exitPipelineMode(postgres->connection) &&
                                                              pq.sendQuery(postgres->connection, script)))
        return;
    for (PGresult *result; (result = next_result(postgres));)
        pq.clear(result);
    if (postgres->connection)
        postgres_sent(postgres, pq.enterPipelineMode(postgres->connection));
}

static void ignore_notice(void *context, const char *message) {
    (void)context, (void)message;
}

static void set_up(Postgres *postgres) {
    CLEANUP(buffer_deinit) Buffer script = {0};
    buffer_add_text(&script, text_of(SETTINGS));
    if (postgres->access == STORE_WRITE)
        buffer_format(&script, WRITER_SETTINGS, LOCK_PATIENCE_MS);
    pq.setNoticeProcessor(postgres->connection, ignore_notice, NULL);
    if (!system_poll_set_add(postgres->news_fd, pq.socket(postgres->connection), false))
        fail(postgres, strerror(errno));
    else if (strcmp(pq.parameterStatus(postgres->connection, "server_encoding"), "UTF8") != 0)
        fail(postgres, "the database must have the encoding UTF8");
    else if (postgres_sent(postgres, pq.setnonblocking(postgres->connection, 1) == 0))
        postgres_run_script(postgres, buffer_string(&script));
}

/* The URL overrides what comes before it, and not what comes after. */
static void open_connection(Postgres *postgres) {
    const char *keys[] = {"connect_timeout", "fallback_application_name", "dbname", "client_encoding", NULL};
    const char *values[] = {"2", "callwarden", postgres->url, "UTF8", NULL};
    postgres->connection = pq.connectdbParams(keys, values, true);
    if (postgres_sent(postgres, pq.status(postgres->connection) == CONNECTION_OK))
        set_up(postgres);
}

/* After an attempt that hung, fail at once for as long again, so that workers get their errors promptly. */
static void reconnect(Postgres *postgres) {
    Millis start = clock_millis(CLOCK_MONOTONIC);
    if (start < postgres->retry_at) {
        store_fail(&postgres->store, "%s", postgres->unreachable.message);
        return;
    }
    open_connection(postgres);
    Millis spent = clock_millis(CLOCK_MONOTONIC) - start;
    if (!postgres->connection && spent >= 1000) {
        postgres->unreachable = postgres->store.fault;
        postgres->retry_at = start + 2 * spent;
    }
}

bool postgres_connect(Postgres *postgres) {
    if (postgres->in_transaction)
        return postgres->connection;
    if (postgres->connection && system_peer_has_hung_up(pq.socket(postgres->connection)))
        postgres_disconnect(postgres);
    if (!postgres->connection)
        reconnect(postgres);
    return postgres->connection;
}

void postgres_start_transaction(Postgres *postgres, const char *sql) {
    postgres->sqlstate[0] = '\0';
    postgres->in_transaction = postgres_connect(postgres);
    sql_write(&postgres->store, sql, NO_CELLS);
}
