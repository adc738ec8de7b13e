/* libyaml's events as a tree, refusing all that could make a file mean something other than it seems to. */
#pragma once

#include "broker/policy/yaml/document.h"

/* Sets the document's root from its source, or fails it. */
void tree_read(Document *document);
