/* Values as JSON text. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/fault.h"
#include "proto/wire/value.h"

/* Compact, and each float in its shortest form. An absent value or text is null. */
void value_to_json(Buffer *out, const Value *value);
void text_to_json(Buffer *out, Text text);
void texts_to_json(Buffer *out, TextList list);
/* Gives up soon after it has added limit bytes, and then returns false. */
bool value_to_json_within(Buffer *out, const Value *value, size_t limit);

/* Keeps the order of keys. Refuses a repeated key, and an integer that it could not keep exact. */
bool value_from_json(Text json, Arena *arena, Value *value, Fault *fault);

enum {
    NUMBER_TEXT_SIZE = 32
};

/* The shortest decimal that reads back as this number, as "%g" would write it. */
Text double_to_text(double number, char room[static NUMBER_TEXT_SIZE]);
