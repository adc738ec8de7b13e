#include "client/cli/explain.h"

#include "client/cli/rows.h"

static void show_source(Buffer *out, const Value *step, const char *key) {
    show_plain(out, step, key);
    if (value_integer(value_get(step, "line"))) {
        buffer_add_text(out, value_get(step, key) ? TEXT(", line ") : TEXT("line "));
        show_plain(out, step, "line");
    }
}

static void show_effect(Buffer *out, const Value *clause, const char *key) {
    show_plain(out, clause, key);
    if (value_is_true(value_get(clause, "shadow")))
        buffer_add_text(out, TEXT(" (shadow)"));
}

static void show_maximum(Buffer *out, const Value *limit, const char *key) {
    show_amount(out, limit, key);
    if (text_is(value_text(value_get(limit, "kind")), "calls"))
        buffer_add_text(out, value_integer(value_get(limit, key)) == 1 ? TEXT(" call") : TEXT(" calls"));
    if (value_integer(value_get(limit, "window_ms"))) {
        buffer_add_text(out, TEXT(" in "));
        show_window(out, limit, "window_ms");
    }
}

static void show_fit(Buffer *out, const Value *limit, const char *key) {
    buffer_add_text(out, value_is_true(value_get(limit, key)) ? TEXT("exceeds it") : TEXT("fits"));
}

static const Field STEP_FIELDS[] = {
    {"STEP", "step", show_plain},
    {"CHECKS", "name", show_plain},
    {"OUTCOME", "outcome", show_plain},
    {"BY", "rule", show_source},
    {0},
};

static const Field RULE_FIELDS[] = {
    {"RULE", "name", show_plain},
    {"LINE", "line", show_plain},
    {"THEN", "then", show_effect},
    {0},
};

static const Field LIMIT_FIELDS[] = {
    {"LIMIT", "name", show_plain}, {"LINE", "line", show_plain},
    {"MAX", "max", show_maximum},  {"USED", "used", show_plain},
    {"LEFT", "left", show_plain},  {"THIS CALL", "exceeded", show_fit},
    {"THEN", "then", show_effect}, {0},
};

static void show_command(Buffer *out, const Value *part, const char *key) {
    show_plain(out, part, key);
    if (value_get(part, "left_out"))
        buffer_format(out, "(and %lld more)", (long long)value_integer(value_get(part, "left_out")));
}

static void show_cause(Buffer *out, const Value *part, const char *key) {
    show_plain(out, part, value_get(part, key) ? key : "file");
}

static const Field PART_FIELDS[] = {
    {"PART", "command", show_command, 60},
    {"DECIDED", "rules", show_plain},
    {"BECAUSE", "unclear", show_cause},
    {0},
};

void print_parts(const Value *parts) {
    print_section(PART_FIELDS, parts);
}

void print_explanation(const Value *explanation) {
    print_section(STEP_FIELDS, value_get(explanation, "steps"));
    print_section(RULE_FIELDS, value_get(explanation, "rules"));
    print_section(LIMIT_FIELDS, value_get(explanation, "limits"));
    print_parts(value_get(explanation, "parts"));
}
