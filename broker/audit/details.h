/* The JSON columns of an audit row, `args` and `details`, which are cut when they are too long. */
#pragma once

#include "broker/audit/digest.h"

/* A few named values. Zero it to start. */
typedef struct Details {
    msgpack_object_kv members[24];
    uint32_t count;
} Details;

/* Each leaves out what is absent, false or empty. */
void details_add(Details *details, const char *key, const Value *value);
void details_add_text(Details *details, const char *key, Text text);
void details_add_number(Details *details, const char *key, int64_t number);
void details_add_flag(Details *details, const char *key, bool flag);
void details_add_texts(Details *details, const char *key, TextList list, Arena *arena);

Text details_to_json(Details *details, Arena *arena);
/* Absent for a NULL value. `was_cut` may be NULL. */
Text audit_json(Digested *whole, bool *was_cut, Arena *arena);
/* Such a column as a canonical value; NULL if it is absent or unreadable. */
const Value *audit_value(Text json, Arena *arena);
