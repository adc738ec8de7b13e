#include "broker/methods/rows.h"

#include <sodium.h>

static void pack_hex(Buffer *out, Text bytes) {
    CLEANUP(memory_release) char *hex = memory_new(bytes.size * 2 + 1);
    pack_text(out, text_of(sodium_bin2hex(hex, bytes.size * 2 + 1, (const uint8_t *)bytes.data, bytes.size)));
}

static void pack_cell(Buffer *out, FieldType type, Value cell) {
    char room[TIME_TEXT_SIZE];
    if (type == FIELD_AMOUNT)
        pack_amount(out, cell.type == MSGPACK_OBJECT_NIL ? NO_AMOUNT : value_integer(&cell));
    else if (cell.type == MSGPACK_OBJECT_BIN)
        pack_hex(out, (Text){cell.via.bin.ptr, cell.via.bin.size});
    else if (type == FIELD_TIME && cell.type != MSGPACK_OBJECT_NIL)
        pack_text(out, timestamp_to_text(value_integer(&cell), room));
    else if (type == FIELD_FLAG && cell.type != MSGPACK_OBJECT_NIL)
        pack_bool(out, value_integer(&cell));
    else
        pack_value(out, &cell);
}

void row_pack(const Shape *shape, const void *record, Group *map) {
    for (const Field *field = shape->fields; field < shape->fields + shape->public_count; field++)
        if (field->type == FIELD_LIST)
            pack_texts(group_key(map, field->name),
                       *(const TextList *)((const char *)record + field->offset));
        else
            pack_cell(group_key(map, field->name), field->type, field_cell(field, record, NULL));
}

void event_pack(const Event *event, Buffer *out) {
    Group row = group_begin_map(out);
    row_pack(&EVENT_SHAPE, event, &row);
    group_end(&row);
}
