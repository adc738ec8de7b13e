/* The broker's rows, as people read them. */
#pragma once

#include "proto/cli/command.h"
#include "proto/cli/table.h"

/* Adds the text of one cell. */
typedef void Show(Buffer *out, const Value *row, const char *key);

/* Lists are joined with commas, and an absent value is nothing. */
Show show_plain;
/* To the second, without the zone: all times are in UTC. */
Show show_time;
/* With the row's currency. */
Show show_amount;
/* A limit's window. One day reads 24h, as policies usually write it. */
Show show_window;

/* An array of these ends with a NULL heading. */
typedef struct Field {
    const char *heading;
    const char *key;
    Show *show;
    size_t max_width;
    bool coloured; /* by the row's decision or status */
} Field;

/* A member as show_plain() has it. */
const char *shown(Arena *arena, const Value *row, const char *key);
/* The colour of a row's decision or status. */
Colour row_colour(const Value *row);

typedef enum ListingFormat {
    LISTING_TABLE,
    LISTING_JSON_ARRAY,
    LISTING_JSON_LINES,
} ListingFormat;

typedef struct Listing {
    ListingFormat format;
    const Field *fields;
    Table *table;
    size_t count;
} Listing;

void listing_init(Listing *listing, ListingFormat format, const Field *fields);
/* A RowVisitor. */
bool listing_add(void *listing, const Value *row);
/* JSON is closed only if the list is whole, so that no program takes a part for all of it. */
void listing_finish(Listing *listing, bool whole);

/* One row, a field to a line, with nothing cut. Fields that show nothing are left out. */
void print_fields(const Field *fields, const Value *row);
/* A blank line and a table, if there are any rows. */
void print_section(const Field *fields, const Value *rows);
