#include "client/cli/rows.h"

#include "proto/wire/json.h"

static void add_plain(Buffer *out, const Value *value) {
    if (value_is(value, MSGPACK_OBJECT_STR))
        buffer_add_text(out, value_text(value));
    else if (value && !value_is(value, MSGPACK_OBJECT_ARRAY))
        value_to_json(out, value);
    for (size_t i = 0; i < value_count(value); i++) {
        if (i)
            buffer_add_char(out, ',');
        add_plain(out, value_at(value, i));
    }
}

void show_plain(Buffer *out, const Value *row, const char *key) {
    add_plain(out, value_get(row, key));
}

void show_time(Buffer *out, const Value *row, const char *key) {
    Text time = value_text(value_get(row, key));
    if (time.size >= strlen("2026-01-31T09:30:00"))
        buffer_format(out, "%.10s %.8s", time.data, time.data + strlen("2026-01-31T"));
}

void show_amount(Buffer *out, const Value *row, const char *key) {
    show_plain(out, row, key);
    if (value_get(row, key) && value_get(row, "currency")) {
        buffer_add_char(out, ' ');
        show_plain(out, row, "currency");
    }
}

const char *shown(Arena *arena, const Value *row, const char *key) {
    CLEANUP(buffer_deinit) Buffer text = {0};
    show_plain(&text, row, key);
    return text_copy(arena, buffer_text(&text)).data;
}

Colour row_colour(const Value *row) {
    static const struct {
        const char *word;
        Colour colour;
    } COLOURS[] = {{"allow", COLOUR_GREEN},     {"approved", COLOUR_GREEN}, {"active", COLOUR_GREEN},
                   {"escalate", COLOUR_YELLOW}, {"pending", COLOUR_YELLOW}, {"deny", COLOUR_RED},
                   {"rejected", COLOUR_RED},    {"revoked", COLOUR_RED}};
    Text word = text_or(value_text(value_get(row, "decision")), value_text(value_get(row, "status")));
    for (size_t i = 0; i < COUNT_OF(COLOURS); i++)
        if (text_is(word, COLOURS[i].word))
            return COLOURS[i].colour;
    return COLOUR_NONE;
}

void listing_init(Listing *listing, ListingFormat format, const Field *fields) {
    *listing = (Listing){format, fields, table_new(stdout, TABLE_TEXT)};
    for (const Field *field = fields; field->heading; field++)
        table_column(listing->table, field->heading, field->max_width);
}

static Text field_text(Buffer *room, const Field *field, const Value *row) {
    room->size = 0;
    field->show(room, row, field->key);
    return buffer_text(room);
}

static void add_field(Table *table, const Field *field, Text text, const Value *row) {
    Value cell = value_of_text(text);
    table_add(table, &cell, field->coloured ? row_colour(row) : COLOUR_NONE);
}

bool listing_add(void *context, const Value *row) {
    Listing *listing = context;
    CLEANUP(buffer_deinit) Buffer room = {0};
    if (listing->format == LISTING_JSON_ARRAY)
        fputc(listing->count ? ',' : '[', stdout);
    if (listing->format == LISTING_TABLE)
        for (const Field *field = listing->fields; field->heading; field++)
            add_field(listing->table, field, field_text(&room, field, row), row);
    else
        print_json(row);
    listing->count++;
    return !ferror(stdout);
}

void listing_finish(Listing *listing, bool whole) {
    table_finish(listing->table);
    if (whole && listing->format == LISTING_JSON_ARRAY)
        puts(listing->count ? "]" : "[]");
}

void print_fields(const Field *fields, const Value *row) {
    CLEANUP(buffer_deinit) Buffer room = {0};
    Table *table = table_new(stdout, TABLE_TEXT);
    table_column(table, NULL, 0);
    table_column(table, NULL, 0);
    for (const Field *field = fields; field->heading; field++) {
        Text text = field_text(&room, field, row);
        if (text.size) {
            table_add_text(table, text_of(field->heading));
            add_field(table, field, text, row);
        }
    }
    table_finish(table);
}

void print_section(const Field *fields, const Value *rows) {
    Listing listing;
    listing_init(&listing, LISTING_TABLE, fields);
    if (value_count(rows))
        putchar('\n');
    for (size_t i = 0; i < value_count(rows); i++)
        listing_add(&listing, value_at(rows, i));
    listing_finish(&listing, true);
}

void show_window(Buffer *out, const Value *row, const char *key) {
    const Millis hour = 3600000;
    char room[TIME_TEXT_SIZE];
    Millis window = value_integer(value_get(row, key));
    buffer_add_text(out, !window               ? TEXT("for ever")
                         : window == 24 * hour ? TEXT("24h")
                                               : duration_to_text(window, room));
}
