#include "broker/store/postgres/staged.h"

#include "broker/store/postgres/cells.h"
#include "broker/store/sql.h"
#include "proto/wire/json.h"

#include <assert.h>
#include <sodium.h>

static size_t place_of(const Staged *staged, Text name) {
    size_t place = 0;
    while (place < staged->count && !text_equal(staged->lists[place].name, name))
        place++;
    return place;
}

static void add_cell(Buffer *out, const Value *cell, Buffer *room) {
    if (cell->type == MSGPACK_OBJECT_STR) {
        room->size = 0;
        postgres_encode(cell, room);
        text_to_json(out, text_or(buffer_text(room), TEXT("")));
    } else if (cell->type == MSGPACK_OBJECT_BIN) {
        size_t digits = 2 * cell->via.bin.size;
        buffer_add_text(out, TEXT("\"\\\\x"));
        sodium_bin2hex(buffer_reserve(out, digits + 1), digits + 1, (const uint8_t *)cell->via.bin.ptr,
                       cell->via.bin.size);
        out->size += digits;
        buffer_add_char(out, '"');
    } else {
        value_to_json(out, cell);
    }
}

void staged_add(Staged *staged, const char *columns, Cells row) {
    Text list = {columns, strcspn(columns, " ")};
    size_t place = place_of(staged, list);
    assert(place < MAX_STAGED_LISTS);
    if (place == staged->count)
        staged->lists[staged->count++].name = list;

    Buffer *out = &staged->lists[place].rows;
    buffer_add_text(out, out->size ? TEXT(",{") : TEXT("{"));
    size_t start = out->size;
    Text name = list;
    for (size_t i = 0; i < row.count; i++) {
        name.data += name.size + strspn(name.data + name.size, " (,");
        name.size = strcspn(name.data, ",)");
        assert(name.size && "a row has more cells than columns");
        if (row.items[i].type == MSGPACK_OBJECT_NIL)
            continue;
        if (out->size > start)
            buffer_add_char(out, ',');
        text_to_json(out, name);
        buffer_add_char(out, ':');
        add_cell(out, &row.items[i], &staged->room);
    }
    buffer_add_char(out, '}');
}

bool staged_has_other_than(const Staged *staged, const char *list) {
    return staged->count > 1 || (staged->count && !text_is(staged->lists[0].name, list));
}

void staged_to_json(const Staged *staged, Buffer *out) {
    buffer_add_char(out, '{');
    for (size_t i = 0; i < staged->count; i++) {
        buffer_format(out, "%s\"%.*s\":[", i ? "," : "", TEXT_ARGS(staged->lists[i].name));
        buffer_add_text(out, buffer_text(&staged->lists[i].rows));
        buffer_add_char(out, ']');
    }
    buffer_add_char(out, '}');
}

void staged_clear(Staged *staged) {
    for (size_t i = 0; i < staged->count; i++)
        buffer_deinit(&staged->lists[i].rows);
    buffer_deinit(&staged->room);
    staged->count = 0;
}
