/*
 * Builds a tree from libyaml's events. It refuses anchors, tags and all else that could make a file mean
 * something other than it seems to.
 */
#pragma once

#include "broker/policy/yaml/document.h"

/* Sets the document's root from its source, or fails it. */
void tree_read(Document *document);
