#include "broker/store/record.h"

static Text list_to_json(TextList list, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    texts_to_json(&json, list);
    return text_copy(arena, buffer_text(&json));
}

static TextList list_from_json(Store *store, Text json, Arena *arena) {
    Value array = {0};
    Fault fault;
    if (!value_from_json(json, arena, &array, &fault))
        store_fail(store, "the store is damaged: a list is %s", fault.message);
    Text *items = arena_new(arena, value_count(&array) * sizeof *items);
    for (size_t i = 0; i < value_count(&array); i++)
        items[i] = value_text(value_at(&array, i));
    return (TextList){items, value_count(&array)};
}

Value field_cell(const Field *field, const void *record, Arena *arena) {
    const void *member = (const char *)record + field->offset;
    switch (field->type) {
    case FIELD_TEXT:
        return text_cell(*(const Text *)member);
    case FIELD_BYTES:
        return bytes_cell(*(const Text *)member);
    case FIELD_STATUS:
        return text_cell(status_name(*(const Status *)member));
    case FIELD_LIST:
        return text_cell(list_to_json(*(const TextList *)member, arena));
    default:
        return number_cell(*(const int64_t *)member);
    }
}

Cells record_cells(const Shape *shape, const void *record, Arena *arena) {
    Value *cells = arena_new(arena, shape->count * sizeof *cells);
    for (size_t i = 0; i < shape->count; i++)
        cells[i] = field_cell(&shape->fields[i], record, arena);
    return (Cells){cells, shape->count};
}

bool record_next(const Shape *shape, Rows *rows, void *record, Arena *arena) {
    if (!rows_next(rows, shape->count))
        return false;
    for (size_t i = 0; i < shape->count; i++) {
        FieldType type = shape->fields[i].type;
        void *member = (char *)record + shape->fields[i].offset;
        Text text = cell_text(&rows->cells[i]);
        if (type == FIELD_TEXT || type == FIELD_BYTES)
            *(Text *)member = arena ? text_copy(arena, text) : text;
        else if (type == FIELD_STATUS)
            *(Status *)member = status_named(text);
        else if (type == FIELD_LIST)
            *(TextList *)member = list_from_json(rows->store, text, arena);
        else
            *(int64_t *)member = cell_number(&rows->cells[i]);
    }
    return true;
}
