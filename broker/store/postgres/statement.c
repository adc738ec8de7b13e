/* The store's statements and cells, in PostgreSQL's terms. */
#include "broker/store/postgres/connection.h"
#include "broker/store/sql.h"

#include <endian.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

/* These are fixed in every version, and libpq's headers do not name them. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_NUMERIC = 1700,
};

enum {
    BINARY_FORMAT = 1,
    TEXT_FORMAT = 0,
    STATEMENT_OVERHEAD_BYTES = 256,
};

/*
 * PostgreSQL's text holds only UTF-8 with no NUL, and one caller's odd text must not fail the batch. Such a
 * text is stored as this mark, which Unicode keeps for a program's own use, and then its bytes in hex.
 */
#define HEX_MARK TEXT("\uffff")

typedef struct Params {
    Oid types[MAX_COLUMNS];
    const char *values[MAX_COLUMNS];
    int sizes[MAX_COLUMNS];
    int formats[MAX_COLUMNS];
    uint64_t integers[MAX_COLUMNS];
    char *in_hex[MAX_COLUMNS];
} Params;

static void params_deinit(Params *params) {
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        free(params->in_hex[i]);
}

static Text storable(Text text, char **in_hex) {
    if (!memchr(text.data, 0, text.size) && text_is_utf8(text) && !text_starts_with(text, HEX_MARK))
        return text;
    *in_hex = memory_new(HEX_MARK.size + 2 * text.size + 1);
    sodium_bin2hex(stpcpy(*in_hex, HEX_MARK.data), 2 * text.size + 1, (const uint8_t *)text.data, text.size);
    return text_of(*in_hex);
}

/* A NULL keeps the type 0, which asks the server to infer one. */
static void encode(Params *params, size_t at, const Value *cell) {
    Text bytes = cell_text(cell);
    if (cell->type == MSGPACK_OBJECT_STR) {
        params->types[at] = OID_TEXT;
        bytes = storable(bytes, &params->in_hex[at]);
    } else if (cell->type == MSGPACK_OBJECT_BIN) {
        params->types[at] = OID_BYTEA;
    } else if (value_is_number(cell)) {
        params->types[at] = OID_INT8;
        params->integers[at] = htobe64(cell->via.u64);
        bytes = (Text){(const char *)&params->integers[at], sizeof(uint64_t)};
    }
    params->values[at] = bytes.data;
    params->sizes[at] = (int)bytes.size;
    params->formats[at] = BINARY_FORMAT;
}

static bool prepare(Postgres *postgres, const char *name, Statement statement, int count, const Oid *types) {
    CLEANUP(memory_release) char *sql = text_duplicate(text_of(statement.sql));
    for (char *mark = sql; (mark = strchr(mark, '?'));)
        *mark = '$';
    postgres->prepared[statement.slot] = true;
    return postgres_sent(postgres, pq.sendPrepare(postgres->connection, name, sql, count, types));
}

void postgres_queue(Postgres *postgres, Statement statement, Cells params) {
    if (!postgres_connect(postgres))
        return;
    CLEANUP(params_deinit) Params encoded = {0};
    postgres->queued_bytes += STATEMENT_OVERHEAD_BYTES;
    for (size_t i = 0; i < params.count; i++) {
        encode(&encoded, i, &params.items[i]);
        postgres->queued_bytes += (size_t)encoded.sizes[i];
    }
    char name[24];
    snprintf(name, sizeof name, "s%zu", statement.slot);
    int count = (int)params.count;
    if (postgres->prepared[statement.slot] || prepare(postgres, name, statement, count, encoded.types))
        postgres_sent(postgres, pq.sendQueryPrepared(postgres->connection, name, count, encoded.values,
                                                     encoded.sizes, encoded.formats, TEXT_FORMAT));
}

static Value number_of(const char *text) {
    char *end;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (!*end && !errno)
        return value_of_integer(integer);
    return (Value){MSGPACK_OBJECT_FLOAT64, {.f64 = strtod(text, NULL)}};
}

static Text from_hex(char *digits, size_t size) {
    size_t count = 0;
    sodium_hex2bin((uint8_t *)digits, size, digits, size, NULL, &count, NULL);
    return (Text){digits, count};
}

static Text text_as_given(char *text, size_t size) {
    Text stored = {text, size};
    return text_starts_with(stored, HEX_MARK) ? from_hex(text + HEX_MARK.size, size - HEX_MARK.size) : stored;
}

Value postgres_cell(PGresult *result, int row, int column) {
    if (pq.getisnull(result, row, column))
        return text_cell(NO_TEXT);
    char *text = pq.getvalue(result, row, column);
    size_t size = (size_t)pq.getlength(result, row, column);
    switch (pq.ftype(result, column)) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_FLOAT4:
    case OID_FLOAT8:
    case OID_NUMERIC:
        return number_of(text);
    case OID_BOOL:
        return (Value){MSGPACK_OBJECT_BOOLEAN, {.boolean = *text == 't'}};
    case OID_BYTEA:
        return bytes_cell(from_hex(text + strlen("\\x"), size - strlen("\\x")));
    default:
        return text_cell(text_as_given(text, size));
    }
}
