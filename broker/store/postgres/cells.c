#include "broker/store/postgres/cells.h"
#include "broker/store/sql.h"

#include <endian.h>
#include <errno.h>
#include <sodium.h>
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

/*
 * PostgreSQL's text holds only UTF-8 with no NUL, and one caller's odd text must not fail the batch. Such a
 * text is stored as this mark, which Unicode keeps for a program's own use, and then its bytes in hex.
 */
#define HEX_MARK TEXT("\uffff")

static void add_text(Buffer *out, Text text) {
    if (!memchr(text.data, 0, text.size) && text_is_utf8(text) && !text_starts_with(text, HEX_MARK)) {
        buffer_add_text(out, text);
        return;
    }
    size_t digits = 2 * text.size;
    buffer_add_text(out, HEX_MARK);
    sodium_bin2hex(buffer_reserve(out, digits + 1), digits + 1, (const uint8_t *)text.data, text.size);
    out->size += digits;
}

Oid postgres_encode(const Value *cell, Buffer *out) {
    switch (cell->type) {
    case MSGPACK_OBJECT_NIL:
        return OID_OF_NULL;
    case MSGPACK_OBJECT_STR:
        add_text(out, cell_text(cell));
        return OID_TEXT;
    case MSGPACK_OBJECT_BIN:
        buffer_add_text(out, cell_text(cell));
        return OID_BYTEA;
    default:
        buffer_add(out, &(uint64_t){htobe64(cell->via.u64)}, sizeof(uint64_t));
        return OID_INT8;
    }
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
