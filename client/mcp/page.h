/* One page of a server's answer to tools/list. No I/O. */
#pragma once

#include "proto/base/buffer.h"

typedef struct PageTool {
    Text json;
    Text name; /* absent if it has none that can be read */
    bool hidden;
} PageTool;

typedef struct Page {
    Text line;
    Text list;        /* the part of the line that holds the tools */
    Text cache_scope; /* likewise, or absent */
    PageTool *tools;
    size_t count;
} Page;

/* Points into the line. One that lists no tools gives a page with none. */
Page page_read(Text line, Arena *arena);
/* Adds the line, and a line feed, without its hidden tools. */
void page_write(const Page *page, Buffer *out);
