/* An agent's text, made fit for a chat message. */
#pragma once

#include "proto/base/buffer.h"

/*
 * Adds it as one line that mentions nobody, and that no app takes for a link or markup: "https://a.example"
 * becomes "https[:]//a[.]example". If that takes more than most_bytes it is cut, and says so.
 */
void defang(Buffer *out, Text text, size_t most_bytes);
