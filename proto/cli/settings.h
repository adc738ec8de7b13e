/* The options of one invocation, with the values that they were given. Private to this directory. */
#pragma once

#include "proto/base/fault.h"
#include "proto/cli/command.h"

/* An array of these ends with a NULL option. */
typedef struct Setting {
    const Option *option;
    bool given;
    const char *text;
    int64_t number;
    TextList list;
} Setting;

/* One for each option of the command, the common ones last. */
Setting *settings_new(const Command *command, Arena *arena);
size_t settings_count(const Setting *settings);
bool setting_accept(Setting *setting, const char *text, Arena *arena, Fault *fault);
