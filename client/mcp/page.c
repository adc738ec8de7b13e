#include "client/mcp/page.h"

#include "client/common/span.h"

Page page_read(Text line, Arena *arena) {
    Text result = span_get(line, "result");
    Page page = {line, span_get(result, "tools"), span_get(result, "cacheScope")};
    for (SpanWalk walk = span_items(page.list); span_next(&walk);)
        page.count++;
    page.tools = arena_new(arena, page.count * sizeof *page.tools);
    PageTool *tool = page.tools;
    for (SpanWalk walk = span_items(page.list); span_next(&walk);)
        *tool++ = (PageTool){walk.value, value_text(span_decode(span_get(walk.value, "name"), arena))};
    return page;
}

/* Copies a part of the line. What is listed now depends on who asks, so no cache may share it. */
static void copy_part(const Page *page, const char *from, const char *to, Buffer *out) {
    Text scope = page->cache_scope;
    if (scope.data && scope.data >= from && scope.data < to) {
        buffer_add(out, from, (size_t)(scope.data - from));
        buffer_add_text(out, TEXT("\"private\""));
        from = scope.data + scope.size;
    }
    buffer_add(out, from, (size_t)(to - from));
}

static void write_tools(const Page *page, Buffer *out) {
    size_t written = 0;
    buffer_add_char(out, '[');
    for (const PageTool *tool = page->tools; tool < page->tools + page->count; tool++) {
        if (tool->hidden)
            continue;
        if (written++)
            buffer_add_char(out, ',');
        buffer_add_text(out, tool->json);
    }
    buffer_add_char(out, ']');
}

void page_write(const Page *page, Buffer *out) {
    const char *rest = page->line.data;
    if (page->count) {
        copy_part(page, rest, page->list.data, out);
        write_tools(page, out);
        rest = page->list.data + page->list.size;
    }
    copy_part(page, rest, page->line.data + page->line.size, out);
    buffer_add_char(out, '\n');
}
