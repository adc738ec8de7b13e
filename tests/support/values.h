/*
 * Values written and compared as JSON text. To spare backslashes, every ' in such text stands for ", and
 * a real apostrophe is written \\u0027.
 */
#pragma once

#include "proto/wire/json.h"
#include "tests/support/scratch.h"

Value *json_value(const char *format, ...) PRINTF_LIKE(1, 2);
Value *json_value_list(const char *format, va_list values) PRINTF_LIKE(1, 0);
/* For real JSON, such as a program's output: an apostrophe is an apostrophe. */
Value *json_parsed(const char *json);
const char *json_text(const Value *value);

/* Follows a path such as "events.0.type". NULL if nothing, or nil, is there. */
const Value *member(const Value *value, const char *path);
/* These two fail the test if something else is there. */
const char *string_at(const Value *value, const char *path);
long integer_at(const Value *value, const char *path);

/* A map may have more keys than the pattern, and null asks for an absent key. Arrays match item by item. */
bool value_is_like(const Value *value, const Value *pattern);
/* Returns the value. */
#define assert_like(value, ...) assert_like_at(value, json_value(__VA_ARGS__), __FILE__, __LINE__)
const Value *assert_like_at(const Value *value, const Value *pattern, const char *file, int line);
