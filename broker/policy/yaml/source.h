/* Converts a file, however an editor has saved it, into the text that libyaml needs. */
#pragma once

#include "broker/policy/yaml/document.h"

/* Sets the document's source, or fails it. Takes UTF-8, and UTF-16 that has a byte-order mark. */
bool source_decode(Document *document, Text bytes);
/* A copy that means the same, line for line, without what YAML 1.2 allows and libyaml trips over. */
Text source_for_libyaml(Text source, Arena *arena);
/* A scalar that libyaml read from that copy, as it was in the file. It ends in NUL. */
Text source_restore(Text scalar, Arena *arena);
unsigned source_line_at(Text source, size_t offset);
/* Without its line break. Lines count from 1. */
Text source_line(Text source, unsigned line);
