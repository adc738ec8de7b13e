#include "proto/cli/settings.h"

#include <errno.h>
#include <stdlib.h>

static const Option COMMON_OPTIONS[] = {
    {"dir", OPTION_TEXT, "DIR", "The broker's directory ($CALLWARDEN_DIR, or ~/.local/state/callwarden)"},
    {"json", OPTION_FLAG, NULL, "Print data as JSON"},
    {"help", OPTION_FLAG, NULL, "Show this help"},
    {0},
};

Setting *settings_new(const Command *command, Arena *arena) {
    const Option *tables[] = {command->options, command->shared_options, COMMON_OPTIONS};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Option *option = tables[i]; option && option->name; option++)
            count++;
    Setting *settings = arena_new(arena, (count + 1) * sizeof *settings), *next = settings;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Option *option = tables[i]; option && option->name; option++)
            next++->option = option;
    return settings;
}

size_t settings_count(const Setting *settings) {
    size_t count = 0;
    while (settings[count].option)
        count++;
    return count;
}

static bool add_items(TextList *list, const char *text, Arena *arena) {
    size_t count = list->count + 1;
    for (const char *c = text; *c; c++)
        count += *c == ',';
    Text *items = arena_new(arena, count * sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    for (list->items = items; list->count < count; list->count++) {
        size_t size = strcspn(text, ",");
        items[list->count] = text_copy(arena, text_trim((Text){text, size}));
        if (!items[list->count].size)
            return false;
        text += size + 1;
    }
    return true;
}

static bool read_number(const char *text, int64_t *number) {
    errno = 0;
    *number = strtoll(text, NULL, 10);
    return !errno && !text[strspn(text, "0123456789")];
}

static bool read_time(Text text, Millis *time) {
    Millis ago, now = clock_millis(CLOCK_REALTIME);
    if (!duration_from_text(text, &ago))
        return timestamp_from_text(text, time);
    *time = ago < now ? now - ago : 0;
    return true;
}

/* NULL, or what the value should have been. */
static const char *read_value(Setting *setting, const char *text, Arena *arena) {
    switch (setting->option->kind) {
    case OPTION_LIST:
        return add_items(&setting->list, text, arena) ? NULL : "a list such as a,b with no empty item";
    case OPTION_NUMBER:
        return read_number(text, &setting->number) ? NULL : "a whole number, 0 or more";
    case OPTION_DURATION:
        return duration_from_text(text_of(text), &setting->number) ? NULL : "a duration such as 90s or 1h30m";
    case OPTION_TIME:
        return read_time(text_of(text), &setting->number)
                   ? NULL
                   : "a duration such as 1h, or a time in UTC such as 2026-01-31 or 2026-01-31T09:30:00Z";
    default:
        return NULL;
    }
}

bool setting_accept(Setting *setting, const char *text, Arena *arena, Fault *fault) {
    const Option *option = setting->option;
    if (text && setting->given && option->kind != OPTION_LIST)
        return FAIL(fault, FAULT_INVALID_PARAMS, "--%s is given twice", option->name);
    if (text && !*text)
        return option->kind == OPTION_NOTE ||
               FAIL(fault, FAULT_INVALID_PARAMS, "--%s is empty", option->name);
    setting->given = true;
    setting->text = text;
    const char *expected = text ? read_value(setting, text, arena) : NULL;
    return !expected ||
           FAIL(fault, FAULT_INVALID_PARAMS, "--%s must be %s, not '%s'", option->name, expected, text);
}

static const Setting *setting_named(const Invocation *invocation, const char *name) {
    for (const Setting *setting = invocation->settings; setting->option; setting++)
        if (strcmp(setting->option->name, name) == 0)
            return setting;
    abort();
}

bool option_given(const Invocation *invocation, const char *name) {
    return setting_named(invocation, name)->given;
}

const char *option_text(const Invocation *invocation, const char *name) {
    return setting_named(invocation, name)->text;
}

int64_t option_number(const Invocation *invocation, const char *name, int64_t otherwise) {
    const Setting *setting = setting_named(invocation, name);
    return setting->given ? setting->number : otherwise;
}

TextList option_list(const Invocation *invocation, const char *name) {
    return setting_named(invocation, name)->list;
}
