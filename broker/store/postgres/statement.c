/*
 * The last statement is held back. If the next is the same plain INSERT, as one event follows another, the
 * two become one statement of two rows: most of what PostgreSQL spends on an INSERT is spent once a
 * statement.
 */
#include "broker/store/postgres/cells.h"
#include "broker/store/postgres/connection.h"

#include <stdio.h>

enum {
    BINARY_FORMAT = 1,
    TEXT_FORMAT = 0,
    STATEMENT_OVERHEAD_BYTES = 256,
    KEPT_BYTES = 1 << 20,
};

/* Whether it ends with one row of parameters. */
static bool is_plain_insert(const char *sql) {
    const char *row = strstr(sql, " VALUES (?1");
    return row && strchr(row, ')')[1] == '\0';
}

static void write_sql(Buffer *sql, const Held *held) {
    for (const char *c = held->statement.sql; *c; c++)
        buffer_add_char(sql, (char)(*c == '?' ? '$' : *c));
    int columns = held->count / held->rows;
    for (int i = columns; i < held->count; i++)
        buffer_format(sql, ", %s$%d%s", i % columns ? "" : "(", i + 1, (i + 1) % columns ? "" : ")");
}

static bool prepare(Postgres *postgres, const char *name) {
    const Held *held = &postgres->held;
    bool *is_prepared = &postgres->prepared[held->statement.slot][held->rows - 1];
    if (*is_prepared)
        return true;
    CLEANUP(buffer_deinit) Buffer sql = {0};
    write_sql(&sql, held);
    *is_prepared = true;
    buffer_add(&postgres->expected, &(Expected){.is_prepared = is_prepared}, sizeof(Expected));
    return postgres_sent(
        postgres, pq.sendPrepare(postgres->connection, name, buffer_string(&sql), held->count, held->types));
}

void postgres_send_held(Postgres *postgres) {
    Held *held = &postgres->held;
    if (!held->rows)
        return;
    const char *values[MOST_PARAMS], *next = buffer_text(&held->bytes).data;
    int formats[MOST_PARAMS];
    for (int i = 0; i < held->count; next += held->sizes[i++]) {
        values[i] = held->types[i] == OID_OF_NULL ? NULL : next;
        formats[i] = BINARY_FORMAT;
    }
    char name[32];
    snprintf(name, sizeof name, "s%zux%d", held->statement.slot, held->rows);
    if (prepare(postgres, name) &&
        postgres_sent(postgres, pq.sendQueryPrepared(postgres->connection, name, held->count, values,
                                                     held->sizes, formats, TEXT_FORMAT)))
        buffer_add(&postgres->expected, &(Expected){.result = held->result}, sizeof(Expected));
    postgres_drop_held(postgres);
}

void postgres_drop_held(Postgres *postgres) {
    Held *held = &postgres->held;
    held->rows = held->count = 0;
    held->result = NULL;
    held->bytes.size = 0;
    if (held->bytes.capacity > KEPT_BYTES)
        buffer_deinit(&held->bytes);
}

void postgres_queue(Postgres *postgres, Statement statement, Cells params) {
    Held *held = &postgres->held;
    if (held->statement.sql != statement.sql || held->rows == MOST_ROWS || !is_plain_insert(statement.sql))
        postgres_send_held(postgres);
    if (!postgres_connect(postgres))
        return;
    size_t start = held->bytes.size;
    for (size_t i = 0, before = start; i < params.count; i++, before = held->bytes.size) {
        held->types[held->count] = postgres_encode(&params.items[i], &held->bytes);
        held->sizes[held->count++] = (int)(held->bytes.size - before);
    }
    held->statement = statement;
    held->rows++;
    postgres->queued_bytes += STATEMENT_OVERHEAD_BYTES + held->bytes.size - start;
}

void postgres_ask(Postgres *postgres, Statement statement, Cells params, PGresult **result) {
    if (store_fault(&postgres->store))
        return;
    postgres_queue(postgres, statement, params);
    if (postgres->held.rows)
        postgres->held.result = result;
}
