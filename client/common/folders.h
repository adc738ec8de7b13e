/* This process's folders, as the broker and a policy take them: absolute, and in UTF-8. */
#pragma once

#include "proto/base/text.h"

/* Each is NULL if there is none in that form. */
const char *working_folder(Arena *arena);
const char *home_folder(Arena *arena);
